package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"ackbench/bench/wait"
)

var usesPrometheus = flag.Bool("prometheus", false, "scrape a run with the prometheus program on the PATH")

func TestListenAddressIsLoopbackUnlessAHostIsGiven(t *testing.T) {
	for address, expected := range map[string]string{
		"9464": "127.0.0.1:9464", ":9464": "127.0.0.1:9464", "0.0.0.0:9464": "0.0.0.0:9464", "[::1]:0": "[::1]:0",
		"localhost": "", "70000": "", "http://localhost:9464": "",
	} {
		if actual, err := resolveListenAddress(address); actual != expected || (err == nil) != (expected != "") {
			t.Errorf("%s: got %q and %v, expected %q", address, actual, err, expected)
		}
	}
}

// liveRun is a run at 100 records/s that continues until its test ends.
type liveRun struct {
	directory, metricsAddress string
	stderr                    syncBuffer
}

func startLiveRun(t *testing.T) *liveRun {
	r := &liveRun{directory: t.TempDir()}
	args := startCleanupCluster(t).buildRunArgs("--acks", "1", "--duration", "1h", "--metrics-listen", "0", "--reporting-interval", "100", "--out", r.directory)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { run(ctx, args, console{nil, io.Discard, &r.stderr}) })
	t.Cleanup(func() { cancel(); running.Wait() })
	r.metricsAddress = waitForMatch(t, `http://(127\.0\.0\.1:\d+)/metrics`, r.stderr.String)[1]
	return r
}

func waitForMatch(t *testing.T, pattern string, getText func() string) (match []string) {
	t.Helper()
	compiled := regexp.MustCompile(pattern)
	if !wait.Until(t.Context(), time.Minute, func() bool { match = compiled.FindStringSubmatch(getText()); return match != nil }) {
		t.Fatalf("timed out waiting for %s in:\n%s", pattern, getText())
	}
	return match
}

// fetchText returns the body of a response, or the error.
func fetchText(address, path string) string {
	response, err := http.Get("http://" + address + path)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return string(body)
}

func TestRunningTrialIsVisibleInLinesMetricsAndReports(t *testing.T) {
	t.Parallel()
	r := startLiveRun(t)
	waitForMatch(t, `acks=1 at 100, about \S+ left \| \d+ records/s, P50 [\d.]+ ms, P99 [\d.]+ ms, lag \d+, errors 0, bottleneck [a-z]`, r.stderr.String)
	waitForMatch(t, `latency_seconds_count\{latency="end-to-end",mode="acks=1",row="acks=1 at 100"\} [1-9]`, func() string { return fetchText(r.metricsAddress, "/metrics") })

	var output strings.Builder
	run(t.Context(), []string{"report", r.directory, "--format", "json"}, console{nil, io.Discard, &output})
	requireSubstrings(t, output.String(), "is still being written")
	if code := run(t.Context(), []string{"run", "-b", r.metricsAddress, "--metrics-listen", r.metricsAddress}, console{nil, io.Discard, &output}); code != exitFailure {
		t.Errorf("exit code %d for a port in use, expected %d", code, exitFailure)
	}
	requireSubstrings(t, output.String(), "--metrics-listen: listen tcp")
}

func TestPrometheusScrapesARun(t *testing.T) {
	if !*usesPrometheus {
		t.Skip("run make prometheus-test")
	}
	r, directory := startLiveRun(t), t.TempDir()
	configPath := filepath.Join(directory, "prometheus.yml")
	config := fmt.Sprintf("scrape_configs: [{job_name: ackbench, scrape_interval: 1s, static_configs: [{targets: ['%s']}]}]", r.metricsAddress)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil || listener.Close() != nil || os.WriteFile(configPath, []byte(config), 0o600) != nil {
		t.Fatal("cannot configure Prometheus", err)
	}
	address := listener.Addr().String()
	server := exec.CommandContext(t.Context(), "prometheus", "--config.file", configPath, "--storage.tsdb.path", directory, "--web.listen-address", address)
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	for _, query := range []string{
		`abs(rate(ackbench_records_total[6s]) - 100) < 20`,
		`histogram_quantile(0.5, rate(ackbench_latency_seconds_bucket{latency="end-to-end"}[6s])) / ackbench_latency_p50_seconds > 0.5 < 2`,
		`ackbench_bottleneck and on(row) ackbench_consumer_lag_records and on(row) ackbench_record_errors_total == 0`,
	} {
		t.Log(waitForMatch(t, `.*"value":.*`, func() string { return fetchText(address, "/api/v1/query?query="+url.QueryEscape(query)) })[0])
	}
}
