package compare

import (
	"testing"

	"ackbench/bench/result"
)

func TestSLOsAreComparedAfterParsing(t *testing.T) {
	for other, same := range map[string]bool{"ack.p50 < 5ms and P99<0.05s": true, "p99<50ms": false, "p99<50ms,ack.p50<6ms": false} {
		if haveEqualSLOs(&result.Run{SLO: "p99<50ms,ack.p50<5ms"}, &result.Run{SLO: other}) != same {
			t.Errorf("%s being the same is not %v", other, same)
		}
	}
}
