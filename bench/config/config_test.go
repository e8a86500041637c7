package config

import (
	"reflect"
	"slices"
	"testing"
	"time"
)

func TestDefaultsMatchJavaClient(t *testing.T) {
	expected := Settings{
		Acks: AcksAll, Idempotence: true, Workload: EndToEnd, Arrivals: Steady, RecordSize: SizeRange{Min: 100, Max: 100},
		Compressibility: 0.75, Keys: NoKeys, KeyCount: 10_000, KeySkew: 1.1, HeaderSize: 16, Producers: 1, BatchSize: 16384,
		Linger: 5 * time.Millisecond, Compression: Uncompressed, MaxInFlight: 5, MaxRequestSize: 1048576,
		BufferMemory: 33554432, Retries: 2147483647, RetryBackoff: 100 * time.Millisecond, RequestTimeout: 30 * time.Second,
		DeliveryTimeout: 120 * time.Second, TransactionTimeout: 60 * time.Second, CommitInterval: 100 * time.Millisecond,
		Topics: 1, Partitions: 3, ReplicationFactor: 3, MinInSyncReplicas: 2, Groups: 1, Members: 1, Isolation: ReadUncommitted,
		OffsetCommit: CommitNever, FetchMinBytes: 1, FetchMaxWait: 500 * time.Millisecond, MaxPartitionFetchBytes: 1048576, PoisonRate: 0.01, GroupProtocol: ClassicProtocol, Fault: NoFault,
	}
	if got := Defaults(); !reflect.DeepEqual(got, expected) {
		t.Errorf("got  %+v\nexpected %+v", got, expected)
	}
}

func TestSetModeIsInverseOfMode(t *testing.T) {
	producer := Defaults().Producer
	for _, mode := range slices.Concat(Modes, Modes) {
		if producer.SetMode(mode); producer.Mode() != mode {
			t.Errorf("got %s, expected %s", producer.Mode(), mode)
		}
	}
}

func TestPeakWorkloadRunsAtMax(t *testing.T) {
	for _, workload := range Workloads {
		row := Settings{Workload: workload.Name, Rate: Rate{Records: 10}, Fault: KillLeader}.WithMaxRate()
		if peak := row.Workload.Descriptor(); peak.Name != row.Workload || peak.NeedsPacedRate || !row.Rate.IsMax() || row.Fault.IsSet() {
			t.Errorf("%s: the peak is measured by %+v", workload.Name, row)
		}
	}
}

func TestUnknownNamesHaveDefaultDescriptors(t *testing.T) {
	if got := Workload("").Descriptor().Name; got != EndToEnd {
		t.Errorf("got the workload %s, expected %s", got, EndToEnd)
	}
	if got := NoFault.Descriptor(); got != (FaultDescriptor{Name: NoFault}) {
		t.Errorf("got %+v, expected no requirements", got)
	}
}

func TestParseRateAndDuration(t *testing.T) {
	for text, expected := range map[string]Rate{
		"50k": {Records: 50_000}, "20MB/s": {Bytes: 20e6}, "1MiB/s": {Bytes: 1 << 20}, "50%": {PeakFraction: 0.5}, "max": {},
	} {
		if got, err := ParseRate(text); got != expected || err != nil {
			t.Errorf("ParseRate(%q) = %#v, %v", text, got, err)
		}
	}
	for text, expected := range map[string]time.Duration{"7d": 168 * time.Hour, "1d12h": 36 * time.Hour, "0": 0, "1.5s": 1500 * time.Millisecond} {
		if got, err := ParseDuration(text); got != expected || err != nil {
			t.Errorf("ParseDuration(%q) = %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "10", "1h30", "s", "-5s", "200000d", "100000d100000d", "5 parsecs"} {
		if got, err := ParseDuration(text); err == nil {
			t.Errorf("ParseDuration(%q) = %v, expected an error", text, got)
		}
	}
}
