package result

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	hdr "github.com/HdrHistogram/hdrhistogram-go"
)

func mustMerge(t *testing.T, mode MergeMode, trials ...Trial) Trial {
	t.Helper()
	var parts []*Trial
	for i := range trials {
		parts = append(parts, &trials[i])
	}
	merged, err := Merge(mode, parts)
	if err != nil {
		t.Fatal(err)
	}
	return merged
}

func newHistogram(micros ...int64) *hdr.Histogram {
	h := NewHDR()
	for _, value := range micros {
		_ = h.RecordValue(value) // every sample here is in range
	}
	return h
}

func summarizeSamples(t *testing.T, micros ...int64) *Histogram {
	h, err := Summarize(newHistogram(micros...))
	if err != nil {
		t.Fatal(err)
	}
	return h
}

// For any distribution of samples among shards, including empty ones, the merged histogram equals that of all samples.
func TestMergedLatencyEqualsHistogramOfAllSamples(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 50 {
		var all []int64
		trials := make([]Trial, 1+random.IntN(6))
		for i := range trials {
			samples, maxMicros := make([]int64, random.IntN(3)*random.IntN(500)), int64(10)<<random.IntN(24)
			for j := range samples {
				samples[j] = 1 + random.Int64N(maxMicros)
			}
			trials[i].Latency.Ack, all = summarizeSamples(t, samples...), append(all, samples...)
		}
		if actual, expected := mustMerge(t, Concurrent, trials...).Latency.Ack, summarizeSamples(t, all...); !reflect.DeepEqual(actual, expected) {
			t.Fatalf("merged histogram %+v, expected %+v", actual, expected)
		}
	}
}

// setNonZero sets every field of v to a non-zero value, using h for histograms.
func setNonZero(v reflect.Value, h *Histogram) {
	switch kind := v.Kind(); {
	case v.Type() == reflect.TypeOf(h):
		v.Set(reflect.ValueOf(h))
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Unix(1, 0)))
	case kind == reflect.Struct:
		for i := range v.NumField() {
			setNonZero(v.Field(i), h)
		}
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		setNonZero(v.Elem(), h)
	case kind == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		setNonZero(v.Index(0), h)
	case kind == reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		setNonZero(key, h)
		setNonZero(value, h)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case kind == reflect.String:
		v.SetString("x")
	case kind == reflect.Bool:
		v.SetBool(true)
	case kind != reflect.Array:
		v.Set(reflect.ValueOf(2).Convert(v.Type()))
	}
}

// This fails if a field is added to Trial but not to Merge, which would drop it from sharded runs.
func TestMergeKeepsEveryField(t *testing.T) {
	var part Trial
	setNonZero(reflect.ValueOf(&part).Elem(), summarizeSamples(t, 5))
	part.Audit.Verdict = Inconclusive
	merged := mustMerge(t, Concurrent, part)
	// The runner sets these four fields after the merge, and Stages is recomputed from the stage sums.
	merged.Format, merged.Number, merged.Series, merged.Shards = part.Format, part.Number, part.Series, part.Shards
	merged.Stages = part.Stages
	// The first two would be stale, since they derive from the merged Probes. Slices belong to the group of one trial.
	part.ClusterStages, part.Bottleneck, part.Slicing = nil, nil, nil
	actual, expected := reflect.ValueOf(merged), reflect.ValueOf(part)
	for i := range actual.NumField() {
		if !reflect.DeepEqual(actual.Field(i).Interface(), expected.Field(i).Interface()) {
			t.Errorf("%s is %+v, expected %+v", actual.Type().Field(i).Name, actual.Field(i), expected.Field(i))
		}
	}
}

func TestMergeSumsCountsAndRates(t *testing.T) {
	newTrial := func(seconds float64, broker BrokerLoad) Trial {
		return Trial{
			MeasuredSeconds: 1, OfferedRate: 50, Topic: Topic{Partitions: 3}, Saturated: seconds > 1,
			Records:    Records{Sent: 100, Acked: 90, Failed: 1, Unknown: 2, Aborted: 7, Unsent: 3, Logged: new(int64(80))},
			Throughput: Throughput{RecordsPerSec: 100 / seconds, Seconds: seconds},
			Wire:       &Wire{Brokers: []BrokerLoad{broker}},
		}
	}
	merged := mustMerge(t, Concurrent, newTrial(1, BrokerLoad{ID: 1, LeaderCount: 3, Requests: 30, MeanMillis: 1}), newTrial(4, BrokerLoad{ID: 1, LeaderCount: 3, Requests: 10, MeanMillis: 5}))
	actual := []any{merged.Records, merged.Throughput.RecordsPerSec, merged.OfferedRate, merged.Topic.Partitions, merged.Saturated, merged.Wire.Brokers}
	expected := []any{
		Records{Sent: 200, Acked: 180, Failed: 2, Unknown: 4, Aborted: 14, Unsent: 6, Logged: new(int64(160))},
		50.0, // 200 records took 4 s; the two rates would add up to 125
		100.0, 6, true, []BrokerLoad{{ID: 1, LeaderCount: 6, Requests: 40, MeanMillis: 2}},
	}
	if !reflect.DeepEqual(actual, expected) {
		t.Errorf("got %+v, expected %+v", actual, expected)
	}
}

func TestFewSamplesWarningUsesMergedCount(t *testing.T) {
	part := Trial{Latency: Latencies{Ack: summarizeSamples(t, slices.Repeat([]int64{9}, 4000)...)}, Warnings: []Warning{{Kind: FewSamples}}}
	if few, enough := mustMerge(t, Concurrent, part, part).Warnings, mustMerge(t, Concurrent, part, part, part).Warnings; len(few) != 1 || len(enough) > 0 {
		t.Errorf("warnings for 8,000 samples: %v, for 12,000: %v; expected one and none", few, enough)
	}
}

func TestMergeRepeats(t *testing.T) {
	newRepeat := func(seconds, offeredRate float64, loggedCount int64) Trial {
		return Trial{
			MeasuredSeconds: seconds, OfferedRate: offeredRate, Topic: Topic{Partitions: 3}, Audit: &Audit{Verdict: Held},
			Records:    Records{Sent: 100, Acked: 100, Logged: &loggedCount},
			Throughput: Throughput{RecordsPerSec: 100 / seconds, Seconds: seconds},
			Latency:    Latencies{Ack: summarizeSamples(t, 1000)},
			Stages:     &Stages{Typical: StageDurations{Broker: 3 * seconds}},
			Wire:       &Wire{Seconds: seconds, Brokers: []BrokerLoad{{ID: 1, LeaderCount: 3}}},
			Generator:  Generator{Cores: seconds, CoresAvailable: 8},
			Warnings:   []Warning{{Kind: NoSteadyState}},
		}
	}
	first := newRepeat(1, 10, 90)
	merged := mustMerge(t, Sequential, first, newRepeat(2, 90, 105), newRepeat(1, 20, 100))
	actual := []any{
		merged.MeasuredSeconds, merged.Throughput.RecordsPerSec, merged.OfferedRate, merged.Topic.Partitions, merged.Audit.Lost, merged.Latency.Ack.Count,
		merged.Stages.Typical.Broker, merged.Wire.Seconds, merged.Wire.Brokers[0].LeaderCount, merged.Generator, len(merged.Warnings),
	}
	expected := []any{4.0, 75.0, 20.0, 3, int64(10), int64(3), 4.0, 4.0, 3, Generator{Cores: 1, CoresAvailable: 8}, 3}
	if !reflect.DeepEqual(actual, expected) {
		t.Errorf("got %+v, expected %+v", actual, expected)
	}
	if !reflect.DeepEqual(first, newRepeat(1, 10, 90)) {
		t.Errorf("Merge modified its input: %+v", first)
	}
}

func TestMergeOmitsOnlyCorruptHistogram(t *testing.T) {
	valid := summarizeSamples(t, 1000)
	merged, err := Merge(Sequential, []*Trial{{Latency: Latencies{Ack: valid, EndToEnd: valid}}, {Latency: Latencies{Ack: &Histogram{HDR: "?"}, EndToEnd: valid}}})
	if err == nil || merged.Latency.Ack != nil || merged.Latency.EndToEnd.Count != 2 {
		t.Errorf("got %+v and error %v, expected only end-to-end latency and an error", merged.Latency, err)
	}
}

func TestShardWarningsAreGroupedByCode(t *testing.T) {
	newShard := func(code WarningCode, message string) Trial {
		return Trial{Warnings: []Warning{{Kind: ConsumersBehind, Code: code, Message: message}}}
	}
	actual := mustMerge(t, Concurrent, newShard("a", "One."), newShard("b", "Two."), newShard("a", "Three.")).Warnings
	if len(actual) != 2 || actual[0].Message != "Shard 0 (and 1 more): One." || actual[1].Message != "Shard 1: Two." {
		t.Errorf("got %+v, expected one warning for each code", actual)
	}
}
