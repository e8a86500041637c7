package brokermetrics

import (
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ackbench/bench/result"
)

func readFixture(t testing.TB, name string) []byte {
	t.Helper()
	body, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return body
}

func isClose(a, b float64) bool { return math.Abs(a-b) <= 1e-6*max(1, math.Abs(b)) }

func TestEveryRuleSetGivesTheSameCounters(t *testing.T) {
	all := result.BrokerCounters{
		result.ProduceRequests: 100, result.RequestQueueMillis: 100, result.LocalMillis: 200, result.RemoteMillis: 300,
		result.ResponseQueueMillis: 25, result.ResponseSendMillis: 50, result.ThrottleMillis: 0,
		result.HandlerIdleSeconds: 8, result.NetworkIdleSeconds: 7, result.CPUSeconds: 12, result.GCMillis: 250,
		result.Flushes: 4, result.FlushMillis: 20, result.ISRShrinks: 1, result.BytesIn: 1000, result.BytesOut: 900, result.ReplicationBytesIn: 2000,
	}
	sums := []result.BrokerCounter{
		result.RequestQueueMillis, result.LocalMillis, result.RemoteMillis, result.ResponseQueueMillis, result.ResponseSendMillis, result.ThrottleMillis, result.FlushMillis,
	}
	for name, missing := range map[string][]result.BrokerCounter{
		"strimzi": sums, "example": sums, "confluent": sums,
		"reporter": {result.NetworkIdleSeconds, result.Flushes, result.FlushMillis},
		"msk":      {result.NetworkIdleSeconds, result.CPUSeconds, result.GCMillis},
		"redpanda": slices.DeleteFunc(slices.Collect(maps.Keys(all)), func(c result.BrokerCounter) bool { return c == result.CPUSeconds }),
	} {
		expected := maps.Clone(all)
		maps.DeleteFunc(expected, func(c result.BrokerCounter, _ float64) bool { return slices.Contains(missing, c) })
		text := string(readFixture(t, name+".txt"))
		for _, body := range []string{text, strings.ReplaceAll(text, "\n", "\r\n"), strings.TrimSpace(text)} {
			s, err := parsePrometheus([]byte(body))
			if counters := computeCounters(s); err != nil || !maps.EqualFunc(counters, expected, isClose) {
				t.Errorf("%s: got %v, %v; expected %v", name, counters, err, expected)
			}
		}
	}
}

// Both fixtures were read from one idle Kafka 4.4.0 node after a load, so only its time counters differ. Its metadata log
// continued to flush.
func TestRealAgentsAgree(t *testing.T) {
	jolokia, jolokiaErr := parseJolokia(readFixture(t, "jolokia.json"))
	exporter, exporterErr := parsePrometheus(readFixture(t, "default.txt"))
	if jolokiaErr != nil || exporterErr != nil {
		t.Fatal(jolokiaErr, exporterErr)
	}
	a, b := computeCounters(jolokia), computeCounters(exporter)
	if missing := append(listMissingFigures(a), listMissingFigures(b)...); len(missing) > 0 {
		t.Errorf("missing figures: %v", missing)
	}
	for _, counter := range []result.BrokerCounter{result.ProduceRequests, result.LocalMillis, result.BytesIn, result.BytesOut} {
		if a[counter] == 0 || !isClose(a[counter], b[counter]) {
			t.Errorf("%s is %v from Jolokia and %v from the exporter", counter, a[counter], b[counter])
		}
	}
	for _, counter := range []result.BrokerCounter{result.CPUSeconds, result.GCMillis, result.FlushMillis, result.HandlerIdleSeconds, result.NetworkIdleSeconds} {
		if ratio := b[counter] / a[counter]; !(ratio >= 1 && ratio < 1.5) {
			t.Errorf("%s is %v from Jolokia and then %v from the exporter", counter, a[counter], b[counter])
		}
	}
	cluster := result.Cluster{ID: jolokia.getClusterID(), Brokers: []result.Broker{{ID: 1}, {ID: 7}}}
	for _, s := range []scrape{jolokia, exporter} {
		if id, err := identifyBroker(s, "proxy", cluster, false); id != 7 || err != nil {
			t.Errorf("%T: got broker %d, %v; expected 7", s, id, err)
		}
	}
	if _, err := identifyBroker(jolokia, "proxy", result.Cluster{ID: "other", Brokers: cluster.Brokers}, false); err == nil {
		t.Error("an agent of another cluster was accepted")
	}
}

func FuzzParseResponse(f *testing.F) {
	for _, name := range []string{"msk.txt", "reporter.txt", "jolokia.json"} {
		f.Add(readFixture(f, name))
	}
	f.Add([]byte("process_cpu_seconds_total NaN\njvm_gc_collection_seconds_sum +Inf\nkafka_server_replicamanager_isrshrinks_total -1\n"))
	f.Fuzz(func(t *testing.T, body []byte) {
		jolokia, _ := parseJolokia(body)
		exporter, _ := parsePrometheus(body)
		for _, s := range []scrape{jolokia, exporter} {
			for counter, value := range computeCounters(s) {
				if !(value >= 0) || math.IsInf(value, 0) {
					t.Errorf("%s is %v", counter, value)
				}
			}
		}
	})
}
