package capture

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ackbench/bench/config"
	"ackbench/bench/kafka"
	"ackbench/bench/plan"
	"ackbench/bench/result"
	"ackbench/workloads/traffic"
)

const secret = "s3cr3t"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func expectNear(t *testing.T, name string, got, expected, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-expected) <= tolerance*expected) {
		t.Errorf("%s: got %v, expected %v within %v%%", name, got, expected, 100*tolerance)
	}
}

func expectText(t *testing.T, text string, substrings ...string) {
	t.Helper()
	for _, substring := range substrings {
		if !strings.Contains(text, substring) {
			t.Errorf("expected %q in:\n%s", substring, text)
		}
	}
}

type fixture struct {
	t       *testing.T
	cluster *kfake.Cluster
	config  Config
}

func newFixture(t *testing.T) *fixture {
	t.Parallel()
	cluster := must(kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(3, "orders", "null"), kfake.AllowAutoTopicCreation()))
	t.Cleanup(cluster.Close)
	return &fixture{t, cluster, Config{Topics: []string{"orders"}, Window: 10 * time.Minute, SampleBytes: 64 << 20}}
}

func (f *fixture) newClient(options ...kgo.Opt) *kgo.Client {
	client := must(kgo.NewClient(append(options, kgo.SeedBrokers(f.cluster.ListenAddrs()...), kgo.DefaultProduceTopic("orders"), kgo.DisableClientMetrics())...))
	f.t.Cleanup(client.Close)
	return client
}

// produce sends count records, 1 ms apart from an hour ago unless edit changes that, in requests of 100.
func (f *fixture) produce(client *kgo.Client, count int, edit func(index int, r *kgo.Record)) {
	start, records := time.Now().Add(-time.Hour), make([]*kgo.Record, count)
	for i := range records {
		records[i] = &kgo.Record{Value: []byte(strings.Repeat(secret, 10)), Timestamp: start.Add(time.Duration(i) * time.Millisecond)}
		edit(i, records[i])
	}
	for chunk := range slices.Chunk(records, 100) {
		must(0, client.ProduceSync(f.t.Context(), chunk...).FirstErr())
	}
}

func (f *fixture) run() (*plan.Draft, error) {
	admin := kafka.NewAdmin(must(kafka.NewDialer(f.cluster.ListenAddrs(), kafka.Properties{})))
	defer admin.Close()
	return Run(f.t.Context(), admin, f.config)
}

// capturePlan returns the plan's text and its only row.
func (f *fixture) capturePlan() (string, config.Settings) {
	f.t.Helper()
	text, file := must(must(f.run()).EncodeYAML()), filepath.Join(f.t.TempDir(), "plan.yaml")
	must(0, os.WriteFile(file, text, 0o600))
	flagSet := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags := plan.AddFlags(flagSet)
	must(0, flagSet.Set("plan", file))
	p, err := flags.Resolve(plan.Sources{})
	if err != nil || len(p.Rows()) != 1 || p.Topic != "" || len(p.Notes) > 0 || strings.Contains(string(text), secret) {
		f.t.Fatalf("got the error %v, a secret, or other than one row without notes on a new topic: %+v\n%s", err, p, text)
	}
	return string(text), p.Rows()[0]
}

func TestCaptureImitatesTheTopicAndOnlyReads(t *testing.T) {
	f, random := newFixture(t), rand.New(rand.NewPCG(1, 2))
	keys := rand.NewZipf(random, 1.4, 1, 199)
	f.produce(f.newClient(kgo.ProducerBatchCompression(kgo.Lz4Compression())), 6000, func(i int, r *kgo.Record) {
		r.Key, r.Headers = fmt.Appendf(nil, "%s-%013d", secret, keys.Uint64()), []kgo.RecordHeader{{Key: secret + "-id", Value: []byte(secret)}}
		if r.Value = append(r.Value, traffic.GenerateText(random, 40, 0)...); i%20 == 0 {
			r.Value = append(r.Value, traffic.GenerateText(random, 1900, 0.5)...)
		}
	})
	consumer := f.newClient(kgo.ConsumerGroup("billing\ntopic: orders"), kgo.ConsumeTopics("orders"), kgo.DisableAutoCommit(), kgo.ClientID("application"))
	must(0, consumer.CommitRecords(t.Context(), consumer.PollRecords(t.Context(), 1).Records()...))
	consumer.Close()

	f.cluster.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		readOnlyKeys := []kmsg.Key{kmsg.ApiVersions, kmsg.Metadata, kmsg.ListOffsets, kmsg.Fetch, kmsg.DescribeConfigs, kmsg.ListGroups,
			kmsg.FindCoordinator, kmsg.OffsetFetch, kmsg.DescribeGroups, kmsg.ConsumerGroupDescribe}
		if metadata, isMetadata := request.(*kmsg.MetadataRequest); !slices.Contains(readOnlyKeys, kmsg.Key(request.Key())) || isMetadata && metadata.AllowAutoTopicCreation {
			t.Errorf("capture sent %#v", request)
		}
		return nil, nil, false
	})
	text, s := f.capturePlan()
	expectNear(t, "rate", s.Rate.Records, 1000, 0.01)
	expectNear(t, "mean size", s.RecordSize.Mean(), 195, 0.03)
	expectNear(t, "skew", s.KeySkew, 1.4, 0.05)
	expectNear(t, "key count", float64(s.KeyCount), 200, 0.2)
	expectText(t, text, "record-size: 100:", "+2000:", "key-size: 20\n", "headers: 1\nheader-size: 7\n", "idempotence: on\ntransactions: off\n", "compression: lz4\n",
		"partitions: 3\n", "groups: 1\n", `"billing\ntopic: orders": 0`, "Not observed: acks", "Not observed: linger", "idle")
}

func TestRateOverTime(t *testing.T) {
	for name, c := range map[string]struct {
		getShift func(index int) time.Duration
		expected []string
	}{
		"a pause":            {func(i int) time.Duration { return time.Duration(i/2000) * 2 * time.Second }, []string{"0s:1000,2s:1000,2s:0,4s:0,4s:1000,6s:1000\n", "duration: 6s\n"}},
		"beyond the window":  {func(i int) time.Duration { return time.Duration(i/2000) * 30 * time.Minute }, []string{"2,000 records were sampled", "rate: 1000\n"}},
		"a few late records": {func(i int) time.Duration { return -time.Duration(i%50/49*min(i%3999, 1)) * 24 * time.Hour }, []string{"rate: 1000\n"}},
		"two clocks":         {func(i int) time.Duration { return -time.Duration(i%2) * 24 * time.Hour }, []string{"timestamps are out of order"}},
		"one future record":  {func(i int) time.Duration { return time.Duration(i%3000/2999) * 24 * time.Hour }, []string{"4,000 records were sampled", "Not observed: the rate"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.produce(f.newClient(kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.DisableIdempotentWrite()), 4000,
				func(i int, r *kgo.Record) { r.Timestamp = r.Timestamp.Add(c.getShift(i)) })
			text, _ := f.capturePlan()
			expectText(t, text, append(c.expected, "idempotence: off\n", "workload: produce\n")...)
		})
	}
}

func TestEventTimesGiveWayToTheGrowthOfTheLog(t *testing.T) {
	f := newFixture(t)
	client := f.newClient(kgo.ProducerBatchCompression(kgo.NoCompression()))
	f.produce(client, 100, func(int, *kgo.Record) {})
	isProduced := false
	f.cluster.ControlKey(kmsg.Fetch.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		if !isProduced {
			isProduced = true
			f.cluster.SleepControl(func() { f.produce(client, 1, func(int, *kgo.Record) {}) })
		}
		return nil, nil, false
	})
	text, _ := f.capturePlan()
	expectText(t, text, "the timestamps are not arrival times")
}

func TestTransactionsAndTombstones(t *testing.T) {
	f := newFixture(t)
	client := f.newClient(kgo.TransactionalID("writer"), kgo.ProducerBatchCompression(kgo.NoCompression()))
	for transaction := range 8 {
		must(0, client.BeginTransaction())
		f.produce(client, 10, func(i int, r *kgo.Record) {
			if r.Key, r.Timestamp = []byte(secret), time.Now(); i == 0 {
				r.Value = nil
			}
		})
		must(0, client.EndTransaction(context.Background(), transaction%4 != 0))
	}
	text, _ := f.capturePlan()
	expectText(t, text, "80 records were sampled", "transactions: on\n", "abort-rate: 25%\n", "10% of the records are tombstones", "record-size: 0:10+60:90\n", "key-count: 1\n")
}

func TestABoundedSampleKeepsLargeRecords(t *testing.T) {
	f, random := newFixture(t), rand.New(rand.NewPCG(3, 4))
	f.produce(f.newClient(kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerBatchMaxBytes(4200)), 20_000, func(_ int, r *kgo.Record) {
		if random.IntN(10) == 0 {
			r.Value = make([]byte, 4060)
		}
	})
	f.config.SampleBytes = 2 << 20
	admin := kafka.NewAdmin(must(kafka.NewDialer(f.cluster.ListenAddrs(), kafka.Properties{})))
	defer admin.Close()
	s := must(must(openTopicLog(t.Context(), admin, must(admin.FetchMetadata(t.Context(), "orders")), "orders")).readSample(t.Context(), nil, f.config.SampleBytes))
	expectNear(t, "mean size", s.computeMean(func(r *record) float64 { return float64(r.valueSize) }), 460, 0.25)
	if len(s.records) > 5000 {
		t.Errorf("%d records do not fit in the sample", len(s.records))
	}
}

func TestSeveralTopicsBecomeStreams(t *testing.T) {
	f := newFixture(t)
	f.produce(f.newClient(kgo.ProducerBatchCompression(kgo.NoCompression())), 2000, func(i int, r *kgo.Record) { r.Topic = []string{"orders", "null"}[i%2] })
	f.config.Topics = []string{"orders", "null"}
	text, path := must(must(f.run()).EncodeYAML()), filepath.Join(t.TempDir(), "plan.yaml")
	expectText(t, string(text), "\n    rate: 500\n")
	set := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags := plan.AddFlags(set)
	if err := errors.Join(os.WriteFile(path, text, 0o600), set.Set("plan", path)); err != nil {
		t.Fatal(err)
	}
	if p := must(flags.Resolve(plan.Sources{})); len(p.Scenarios()) != 1 || !slices.Equal(p.Streams(), []result.Stream{{Name: "orders"}, {Name: "null"}}) {
		t.Errorf("got %d scenarios of the streams %v", len(p.Scenarios()), p.Streams())
	}
}

func TestEmptyAndUnknownTopics(t *testing.T) {
	f := newFixture(t)
	for topic, expected := range map[string]error{"orders": ErrNoRecords, "missing": kerr.UnknownTopicOrPartition} {
		f.config.Topics = []string{topic}
		if _, err := f.run(); !errors.Is(err, expected) {
			t.Errorf("topic %s: got %v, expected %v", topic, err, expected)
		}
	}
}

func TestCompactedOffsetsAndMarkersAreWeighted(t *testing.T) {
	s := combineStrata([]*stratum{
		{partition: 0, end: 100, sampledOffsets: 4, records: []record{{valueSize: 10}}},
		{partition: 1, end: 50, sampledOffsets: 2, records: []record{{valueSize: 40}, {isMarker: true}}},
		{partition: 1, start: 50, end: 100},
	})
	expectNear(t, "mean size", s.computeMean(func(r *record) float64 { return float64(r.valueSize) }), 30, 1e-9)
	expectNear(t, "removed fraction", s.removedFraction, 0.375, 1e-9)
	expectNear(t, "records per offset", s.recordsPerOffset, 0.75, 1e-9)
}

// generateSample returns count records of s.
func generateSample(s config.Settings, count int) (generated sample) {
	r := must(traffic.New(s, config.Options{Seed: 7}, nil)).NewRecordGenerator(0, 1)
	for range count {
		var hash uint64
		for _, b := range r.Key {
			hash = hash*131 + uint64(b)
		}
		generated.records = append(generated.records, record{weight: 1, valueSize: int32(len(r.Value)), keyHash: hash})
		r.Advance()
	}
	return generated
}

func TestFittedSizesKeepTheMeanAndTheP99(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	getSize := func(r *record) int { return int(r.valueSize) }
	for _, sigma := range []float64{0, 0.1, 0.5, 1} {
		var source sample
		for range 20_000 {
			source.records = append(source.records, record{weight: 1, valueSize: int32(300 * math.Exp(sigma*random.NormFloat64()))})
		}
		sizes, s := buildHistogram(source, getSize), config.Defaults()
		s.RecordSize = fitSizes(sizes)
		expectNear(t, "mean", s.RecordSize.Mean(), source.computeMean(func(r *record) float64 { return float64(r.valueSize) }), 0.005)
		expectNear(t, "P99", float64(buildHistogram(generateSample(s, 20_000), getSize).findQuantile(0.99)), float64(sizes.findQuantile(0.99)), 0.08)
	}
}

func TestFitKeysRecoversTheDistribution(t *testing.T) {
	const sampleCount = 20_000
	for _, c := range []struct {
		count int
		skew  float64
	}{{1, 0}, {50, 0}, {100_000, 0}, {1000, 0.6}, {50_000, 1}} {
		s := config.Defaults()
		s.Keys, s.KeyCount, s.KeySkew = config.ZipfKeys, c.count, c.skew
		keys := buildHistogram(generateSample(s, sampleCount), func(r *record) uint64 { return r.keyHash })
		count, skew := fitKeys(sampleCount, len(keys), keys[keys.findMostFrequent()])
		expectNear(t, "key count", float64(count), float64(c.count), 0.25)
		expectNear(t, "skew", skew, c.skew, 0.05)
	}
}
