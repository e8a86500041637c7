package plan

import (
	"strings"
	"testing"

	"ackbench/bench/config"
)

func TestPayloadFormatSurvivesSavedPlanAndCommand(t *testing.T) {
	for line, expected := range map[string]config.PayloadFormat{
		"--payload-file a":                                                          "",
		"--payload-file a --payload-format json":                                    config.PayloadJSON,
		"--payload-file a --payload-format binary":                                  config.PayloadBinary,
		"--payload-file a --payload-format lines":                                   config.PayloadLines,
		"--payload-file a --payload-delimiter ,":                                    config.PayloadLines,
		"--payload-file a --throughput 10":                                          config.PayloadLines,
		"--payload-file a --throughput 10 --payload-format json":                    config.PayloadJSON,
		"--payload-file a --num-records 9 --warmup-records 1 --payload-format auto": "",
		"--throughput 10":                                                           "",
	} {
		original := mustResolve(t, Sources{}, line)
		for source, p := range map[string]*Plan{
			"flags":      original,
			"saved plan": mustResolve(t, Sources{Saved: savePlan(t, original)}, ""),
			"command":    mustResolve(t, Sources{}, strings.Join(original.Command()[2:], " ")),
		} {
			if p.PayloadFormat != expected {
				t.Errorf("%s, from the %s: got format %q, expected %q", line, source, p.PayloadFormat, expected)
			}
		}
	}
}

func TestSavedPlanWithoutPayloadFormatMeansLines(t *testing.T) {
	saved := Sources{Saved: writePlan(t, "payload-file: a.json")}
	p := mustResolve(t, saved, "")
	if _, isSaved := p.FormatOptions()["payload-format"]; p.PayloadFormat != config.PayloadLines || isSaved {
		t.Errorf("got format %q and options %v, expected lines and no new option", p.PayloadFormat, p.FormatOptions())
	}
	if p := mustResolve(t, saved, "--payload-file b.json"); p.PayloadFormat != "" {
		t.Errorf("got format %q for another file, expected none", p.PayloadFormat)
	}
}

func TestPayloadFormatConflicts(t *testing.T) {
	_, err := resolve(t, Sources{}, "--payload-format json")
	assertError(t, err, "--payload-format applies only to a payload file")
	_, err = resolve(t, Sources{}, "--payload-file a --payload-format json --payload-delimiter ,")
	assertError(t, err, "--payload-delimiter applies only to the payload format lines")
	mustResolve(t, Sources{}, "--payload-file a --payload-format lines --payload-delimiter ,")
	mustResolve(t, Sources{}, "--record-size 10 --plan", writePlan(t, "{payload-file: a, payload-format: json}"))
}
