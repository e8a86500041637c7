package plan

import "testing"

func TestSwitchedOffSettingDisplacesNothing(t *testing.T) {
	paced := writePlan(t, "{mode: acks=1, rate: 500}")
	for args, expected := range map[string]string{
		"--rate-profile none":                           "acks=1/500",
		"--rate-profile none --rate-profile 0s:1,9s:20": "acks=1/500 acks=1/500",
		"--rate-profile 0s:1,9s:20":                     "acks=1/20",
	} {
		if actual := formatRows(mustResolve(t, Sources{}, args, "--plan", paced), "rate"); actual != expected {
			t.Errorf("%s: got %q, expected %q", args, actual, expected)
		}
	}
	p := mustResolve(t, Sources{}, "--rate-profile none --plan", writePlan(t, "{num-records: 90, warmup-records: 9}"))
	if p.NumRecords != 90 || p.WarmupRecords != 9 {
		t.Errorf("got %d records and %d of warm-up, expected 90 and 9", p.NumRecords, p.WarmupRecords)
	}
	p = mustResolve(t, Sources{}, "--payload-monotonic=false --plan", writePlan(t, "payload-file: orders.txt"))
	if !p.hasPayloadFile() {
		t.Error("--payload-monotonic=false displaced the plan's payload-file")
	}
}
