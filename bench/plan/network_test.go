package plan

import "testing"

func TestEmulatedNetwork(t *testing.T) {
	for line, expected := range map[string]string{
		"":                      "acks=1/-/-",
		"--client-rtt 0 -b k:1": "acks=1/-/-",
		"--client-rtt 0,20":     "acks=1/0/0 acks=1/20ms/0",
		"--broker-rtt 1.5ms":    "acks=1/0/1500us",
	} {
		p := mustResolve(t, Sources{}, "--acks 1 --rate max "+line)
		for _, p := range []*Plan{p, mustResolve(t, Sources{Saved: savePlan(t, p)}, "")} {
			if got := formatRows(p, "client-rtt", "broker-rtt"); got != expected {
				t.Errorf("%s: got rows %s, expected %s", line, got, expected)
			}
		}
	}
	_, err := resolve(t, Sources{}, "-b k:1 --broker-rtt 0,2ms")
	assertError(t, err, "--broker-rtt is emulated, which works only on the local cluster")
}
