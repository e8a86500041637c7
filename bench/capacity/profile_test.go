package capacity

import (
	"math"
	"testing"

	"ackbench/bench/config"
)

func TestSizingTakesBrokersFromThePeakAndDiskFromTheMean(t *testing.T) {
	capacity, run, demand := newSizingInput()
	constant := SizeCluster(capacity, run, demand)
	demand.Profile, _ = config.ParseRateProfile("0h:400k,6h:400k,6h:0,24h:0")
	s := SizeCluster(capacity, run, demand)
	if s.Brokers != constant.Brokers || s.PerBroker.InBytesPerSec != constant.PerBroker.InBytesPerSec ||
		math.Abs(s.PerBroker.DiskBytes/constant.PerBroker.DiskBytes-0.25) > 1e-9 || s.MeanRecordsPerSec != 100_000 {
		t.Errorf("got %+v, and at a constant rate %+v", s, constant)
	}
}
