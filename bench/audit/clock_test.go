package audit

import (
	"testing"
	"time"
)

func TestDurationUntilNeverDoesNotOverflow(t *testing.T) {
	if wait := (Never - ToMicros(time.Minute)).Duration(); wait < 100*365*24*time.Hour {
		t.Errorf("got %v, expected at least 100 years", wait)
	}
}
