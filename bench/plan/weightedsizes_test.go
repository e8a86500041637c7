package plan

import (
	"strings"
	"testing"
)

func TestWeightedSizesAndKeyAxes(t *testing.T) {
	for line, expected := range map[string]string{
		"--record-size 100:90%+1024-4096:10%,200":           "acks=1/100:90+1KiB-4KiB:10/-/- acks=1/200/-/-",
		"--record-size 100:1+200:0":                         "acks=1/100/-/-",
		"--keys uniform,zipf --key-skew 0.80 --key-size 36": "acks=1/100/-/36 acks=1/100/0.8/36",
		"--keys zipf": "acks=1/100/-/-",
	} {
		p := mustResolve(t, Sources{}, "--acks 1 --rate max "+line)
		for _, p := range []*Plan{p, mustResolve(t, Sources{Saved: savePlan(t, p)}, "")} {
			if got := formatRows(p, "record-size", "key-skew", "key-size"); got != expected {
				t.Errorf("%s: got rows %s, expected %s", line, got, expected)
			}
		}
	}
	if got := ListQuantities(mustResolve(t, Sources{}, "--record-size 100:3+400-600:1").Rows()[0])["record-size"]; got != 200 {
		t.Errorf("got the mean size %v, expected 200", got)
	}
	for sizes, expected := range map[string]string{
		"100:90,1KiB:10":                    "joined by +",
		"100+200":                           "joined by +",
		"100:0+200:0":                       "at least one weight",
		"100:-1+200:2":                      "a weight is invalid",
		"100:NaN+200:2":                     "a weight is invalid",
		"100:999+2MiB:1":                    "does not fit a request",
		strings.Repeat("1:1+", 100) + "1:1": "the limit is 100",
	} {
		_, err := resolve(t, Sources{}, "--record-size "+sizes)
		assertError(t, err, expected)
	}
}
