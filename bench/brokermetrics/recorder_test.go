package brokermetrics

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"ackbench/bench/result"
	"ackbench/bench/wait"
)

// fakeBroker is an in-memory exporter whose CPU time grows by cores per second.
type fakeBroker struct {
	mu                          sync.Mutex
	since                       time.Time
	cores, cpuSeconds, gcMillis float64
	latency                     time.Duration
	readCount                   int
}

func (b *fakeBroker) update(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.cpuSeconds, b.since = b.cpuSeconds+b.cores*time.Since(b.since).Seconds(), time.Now()
	change()
}

func (b *fakeBroker) RoundTrip(request *http.Request) (*http.Response, error) {
	response, latency := httptest.NewRecorder(), time.Duration(0)
	b.update(func() {
		b.readCount, latency = b.readCount+1, b.latency
		fmt.Fprintf(response, "process_cpu_seconds_total %v\njvm_gc_collection_seconds_sum %v\n", b.cpuSeconds, b.gcMillis/1000)
	})
	if err := wait.Sleep(request.Context(), latency); err != nil {
		return nil, err
	}
	return response.Result(), nil
}

var oneBroker = result.Cluster{Brokers: []result.Broker{{ID: 4, Address: "b4:9092"}}}

func openFakeBroker(t *testing.T, latency time.Duration) (*fakeBroker, *Monitor) {
	b := &fakeBroker{latency: latency}
	return b, openMonitor(t.Context(), b, []*url.URL{{Scheme: "http", Host: "b4:7071"}}, oneBroker, nil)
}

// fakeStream has a clock that stops between slices.
type fakeStream struct {
	*Recorder
	warmupLeft time.Duration
	resumedAt  time.Time
}

func newFakeStream(m *Monitor, sliceLength, warmup time.Duration) *fakeStream {
	s := &fakeStream{warmupLeft: warmup}
	s.Recorder = m.NewRecorder(sliceLength, func() time.Duration { return s.warmupLeft - time.Since(s.resumedAt) })
	return s
}

func (s *fakeStream) runSlice(t *testing.T, load func()) *result.BrokerMetrics {
	s.Start(t.Context())
	s.resumedAt = time.Now()
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { s.Run(ctx) })
	load()
	cancel()
	running.Wait()
	elapsed := time.Since(s.resumedAt)
	total := s.Stop()
	s.warmupLeft -= elapsed
	return total
}

func (b *fakeBroker) useCores(cores float64, length time.Duration) {
	b.update(func() { b.cores = cores })
	time.Sleep(length)
	b.update(func() { b.cores = 0 })
}

func requireCPU(t *testing.T, m *result.BrokerMetrics, cpuSeconds, seconds float64) {
	t.Helper()
	if u := m.FindBroker(4); !isClose(u.Counters[result.CPUSeconds], cpuSeconds) || !isClose(u.Seconds, seconds) {
		t.Errorf("got %+v; expected %v CPU-seconds in %v s", m, cpuSeconds, seconds)
	}
}

func requireNote(t *testing.T, notes []string, expected string) {
	t.Helper()
	if !strings.Contains(strings.Join(notes, "\n"), expected) {
		t.Errorf("the notes %q lack %q", notes, expected)
	}
}

func TestStreamsAreChargedForTheirOwnMeasuredSlices(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const slice = 250 * time.Millisecond
		b, m := openFakeBroker(t, 0)
		streams := []*fakeStream{newFakeStream(m, slice, slice), newFakeStream(m, slice, slice)}
		totals := make([]*result.BrokerMetrics, 2)
		for round := range 5 {
			readCount := b.readCount
			for i, s := range streams {
				cores := float64(i + 1)
				if round == 0 {
					cores = 50
				}
				totals[i] = s.runSlice(t, func() { b.useCores(cores, slice) })
			}
			if count := b.readCount - readCount; round > 0 && count != 3 {
				t.Errorf("two consecutive slices took %d reads, expected 3", count)
			}
			b.useCores(50, time.Second) // belongs to neither
		}
		requireCPU(t, totals[0], 1, 1)
		requireCPU(t, totals[1], 2, 1)
		if totals[0].IsShared || !isClose(totals[0].Seconds, 1) {
			t.Errorf("got %+v", totals[0])
		}
		requireNote(t, totals[0].Notes, "broker 4 lacks the metrics for these figures: ISR shrinks, bytes,")
	})
}

func TestContiguousTrialExcludesWarmupAndTimesGC(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, m := openFakeBroker(t, 0)
		start := time.Now()
		total := newFakeStream(m, 4*time.Second, time.Second).runSlice(t, func() {
			b.useCores(50, time.Second)
			b.useCores(1, 2500*time.Millisecond)
			b.update(func() { b.gcMillis += 125 })
			b.useCores(1, 1700*time.Millisecond)
		})
		requireCPU(t, total, 4.2, 4.2)
		if gc := total.FindBroker(4).GC; len(gc) != 1 || gc[0].Ended.Sub(start) != 4*time.Second || gc[0].Seconds != 1 || gc[0].Millis != 125 {
			t.Errorf("got the GC intervals %+v", gc)
		}
	})
}

func TestSlowEndpointIsReadOnlyAroundLongTrials(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, m := openFakeBroker(t, time.Second)
		readCount := b.readCount
		sliced := newFakeStream(m, time.Second/4, 0).runSlice(t, func() { b.useCores(1, time.Second/4) })
		if len(sliced.Brokers) > 0 || b.readCount != readCount {
			t.Errorf("got %+v after %d reads", sliced, b.readCount-readCount)
		}
		requireNote(t, sliced.Notes, "--slice off")

		long := newFakeStream(m, time.Minute, 5*time.Second).runSlice(t, func() { b.useCores(2, 65*time.Second) })
		if cores, _ := long.FindBroker(4).GetRate(result.CPUSeconds); !isClose(cores, 2) || b.readCount != readCount+2 {
			t.Errorf("got %v cores after %d reads", cores, b.readCount-readCount)
		}
	})
}

func TestUnresponsiveEndpointDelaysFewSlices(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const slice = 250 * time.Millisecond
		b, m := openFakeBroker(t, 0)
		s := newFakeStream(m, slice, 0)
		total := s.runSlice(t, func() { b.useCores(1, slice) })
		b.update(func() { b.latency = time.Hour })
		start := time.Now()
		for range 16 {
			total = s.runSlice(t, func() { b.useCores(1, slice) })
		}
		if delay := time.Since(start) - 16*slice; delay > maxFailureCount*fastTimeout {
			t.Errorf("16 slices were delayed by %v", delay)
		}
		requireCPU(t, total, 0.25, 0.25)
		requireNote(t, total.Notes, "did not respond within 300ms")
	})
}

func TestRestartDiscardsItsInterval(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, m := openFakeBroker(t, 0)
		total := newFakeStream(m, time.Minute, 0).runSlice(t, func() {
			b.useCores(1, 1500*time.Millisecond)
			b.update(func() { b.cpuSeconds = 0 })
			b.useCores(1, time.Second)
		})
		requireCPU(t, total, 1.5, 1.5)
		requireNote(t, total.Notes, "restart")
	})
}

func TestConcurrentStreamsAreMarkedShared(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, m := openFakeBroker(t, 0)
		var inner *result.BrokerMetrics
		outer := newFakeStream(m, time.Minute, 0).runSlice(t, func() {
			inner = newFakeStream(m, time.Minute, 0).runSlice(t, func() { b.useCores(1, time.Second/2) })
		})
		if !inner.IsShared || !outer.IsShared {
			t.Errorf("got %+v and %+v", inner, outer)
		}
	})
}

func TestEndpointsAreMatchedWithBrokers(t *testing.T) {
	cluster := result.Cluster{Brokers: []result.Broker{{ID: 1, Address: "a:9092"}, {ID: 2, Address: "b:9092"}, {ID: 3, Address: "b:9093"}}}
	const noBroker = -1
	for _, c := range []struct {
		host, reportedID string
		mayBeForeign     bool
		expected         int32
	}{
		{"A", "", false, 1}, {"b", "", false, noBroker}, {"c", "", false, noBroker},
		{"a", "3", false, 3}, {"a", "9", false, noBroker}, {"a", "3", true, noBroker}, {"b", "3", true, 3},
	} {
		s := prometheusScrape{}
		if c.reportedID != "" {
			s["kafka_server_app_info_starttimems"] = []series{{labels: map[string]string{"id": c.reportedID}}}
		}
		if id, err := identifyBroker(s, c.host, cluster, c.mayBeForeign); (err != nil) != (c.expected == noBroker) || err == nil && id != c.expected {
			t.Errorf("%+v: got %d, %v", c, id, err)
		}
	}
}

func TestEndpointThatMatchesTwoClustersIsNotUsed(t *testing.T) {
	for _, c := range []struct {
		otherBrokers []result.Broker
		isUsed       bool
	}{
		{[]result.Broker{{ID: 4, Address: "b5:9092"}}, true},
		{[]result.Broker{{ID: 4, Address: "b4:9093"}}, false},
		{[]result.Broker{{ID: 1, Address: "b4:9093"}, {ID: 2, Address: "b4:9094"}}, false},
	} {
		m := openMonitor(t.Context(), &fakeBroker{}, []*url.URL{{Scheme: "http", Host: "b4:7071"}}, oneBroker, []result.Cluster{{Brokers: c.otherBrokers}})
		if (len(m.endpoints) == 1) != c.isUsed {
			t.Errorf("%+v: got %d endpoints", c, len(m.endpoints))
		} else if !c.isUsed {
			requireNote(t, m.Notes, "b4:7071 is not used: it reports no cluster id")
		}
	}
}

func TestFailuresBecomeNotesWithoutSecrets(t *testing.T) {
	const secret = "s3cr3t"
	redirectTarget := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	defer redirectTarget.Close()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != secret || r.FormValue("token") != secret {
			t.Errorf("%s was requested without its credentials", r.URL.Path)
		}
		switch r.URL.Path {
		case "/redirect":
			http.Redirect(w, r, redirectTarget.URL+"?"+r.URL.RawQuery, http.StatusTemporaryRedirect)
		case "/denied":
			http.Error(w, secret, http.StatusUnauthorized)
		case "/malformed":
			fmt.Fprintln(w, "process_cpu_seconds_total", secret)
		case "/json":
			fmt.Fprintf(w, "[%q]", secret)
		case "/html":
			fmt.Fprint(w, "<html>")
		case "/truncated":
			w.Header().Set("Content-Length", "99")
		default:
			fmt.Fprintln(w, "process_cpu_seconds_total 1")
		}
	}))
	defer server.Close()
	cluster := result.Cluster{Brokers: []result.Broker{{ID: 1, Address: server.Listener.Addr().String()}}}
	for paths, expected := range map[string]string{
		"redirect": "307", "denied": "401", "malformed": "not valid Prometheus text", "json": "Jolokia", "html": "none of a broker's metrics",
		"truncated": "incomplete", "valid valid": "2 endpoints match broker 1",
	} {
		var urls []*url.URL
		for path := range strings.FieldsSeq(paths) {
			urls = append(urls, &url.URL{Scheme: "http", User: url.UserPassword("admin", secret), Host: cluster.Brokers[0].Address, Path: "/" + path, RawQuery: "token=" + secret})
		}
		m := Open(t.Context(), urls, cluster, nil)
		m.Close()
		requireNote(t, m.Notes, expected)
		if text := strings.Join(m.Notes, "\n"); len(m.endpoints) > 0 || strings.Contains(text, secret) || strings.Contains(text, "admin") {
			t.Errorf("%s: %d endpoints, with the notes %s", paths, len(m.endpoints), text)
		}
	}
}
