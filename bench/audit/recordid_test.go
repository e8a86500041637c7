package audit

import (
	"math"
	"testing"
)

func TestRecordIDRoundTripAndTrialCheck(t *testing.T) {
	for _, id := range []RecordID{{}, {7, 3, 1 << 33, 12345}, {math.MaxUint32, math.MaxUint16, 1<<sequenceBits - 1, Never}} {
		value := make([]byte, RecordIDSize)
		id.Put(value)
		if got, ok := ReadRecordID(value, id.TrialID); !ok || got != id {
			t.Errorf("%+v was decoded as %+v, %t", id, got, ok)
		}
		if _, ok := ReadRecordID(value, id.TrialID+1); ok {
			t.Errorf("%+v was accepted for another trial ID", id)
		}
		if _, ok := ReadRecordID(value[:RecordIDSize-1], id.TrialID); ok {
			t.Errorf("a truncated encoding of %+v was accepted", id)
		}
	}
}
