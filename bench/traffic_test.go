package bench

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"ackbench/bench/plan"
	"ackbench/bench/schedule"
	"ackbench/workloads/traffic"
)

func parsePlanFlags(t *testing.T, args ...string) *plan.Flags {
	t.Helper()
	flagSet := pflag.NewFlagSet("run", pflag.ContinueOnError)
	flags := plan.AddFlags(flagSet)
	if err := flagSet.Parse(args); err != nil {
		t.Fatal(err)
	}
	return flags
}

func resolveTrafficPlan(t *testing.T, args ...string) *plan.Plan {
	t.Helper()
	p, err := parsePlanFlags(t, args...).Resolve(plan.Sources{})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestCheckTrafficDescribesEachPayloadFileOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "orders.json")
	if err := os.WriteFile(path, []byte("[\n{\"a\": 1},\n{\"a\": 22}\n]"), 0o600); err != nil {
		t.Fatal(err)
	}
	p := resolveTrafficPlan(t, "--payload-file", path)
	expected := []string{path + " has 2 records with a mean size of 8.5 bytes (--payload-format json)."}
	if err := checkTraffic(p, traffic.PayloadFiles{}); err != nil || !slices.Equal(p.Notes, expected) {
		t.Errorf("got %q and %v, expected %q", p.Notes, err, expected)
	}
}

func TestCheckMemoryLimit(t *testing.T) {
	p := resolveTrafficPlan(t, "--headers=1000", "--header-size=1MiB", "--max-request-size=1500MiB", "--buffer-memory=2000MiB")
	if err := checkMemoryLimit(p, nil, 2<<30); err == nil || !strings.Contains(err.Error(), "allows 2.0 GiB") {
		t.Errorf("got %v, expected an error that names the limit", err)
	}
	if err := checkMemoryLimit(p, nil, 4<<30); err != nil {
		t.Error(err)
	}
	if err := checkMemory(resolveTrafficPlan(t), nil); err != nil {
		t.Error(err)
	}
}

func TestShardsTogetherSendTheByteRateOfMonotonicValues(t *testing.T) {
	const producerCount, expectedBytes = 2, 10_000
	p := resolveTrafficPlan(t, "--payload-monotonic", "--duration=1s", "--rate=10kB/s", "--producers=2")
	for _, shardCount := range []int{1, 2, 5} {
		load, err := newShardLoad(schedule.Step{Settings: p.Rows()[0]}, p.Options, shardCount, nil)
		if err != nil {
			t.Fatal(err)
		}
		totalBytes := 0
		for index := range int(load.rate) {
			totalBytes += shardCount * len(strconv.Itoa(index/producerCount))
		}
		if math.Abs(float64(totalBytes-expectedBytes)) > 20 {
			t.Errorf("%d shards send %d bytes, expected %d", shardCount, totalBytes, expectedBytes)
		}
	}
}
