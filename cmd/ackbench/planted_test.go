package main

import (
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"gonum.org/v1/gonum/stat"

	"ackbench/bench/cluster/local"
	"ackbench/bench/config"
	"ackbench/bench/diagnostics"
	"ackbench/bench/fault"
	"ackbench/bench/kafka"
	"ackbench/bench/result"
	"ackbench/bench/wait"
)

var (
	plantedDirectory = flag.String("planted-directory", "", "directory of the runs of TestPlantedCausesOnKafka, which is skipped without it")
	plantedRepeats   = flag.Int("planted-repeats", 10, "trials for each planted cause; 0 diagnoses the saved trials again, without Kafka")
)

const (
	// targetBroker leads the topic "led" and follows the topic "followed". Causes that concern one broker are planted in it.
	targetBroker int32 = 3
	plantedRTT         = 20 * time.Millisecond
)

// A plantedCase is one run of ackbench under a known cause.
type plantedCase struct {
	name, flags string
	network     config.Network
	// pauseBroker and pauseGenerator suspend targetBroker and ackbench periodically.
	pauseBroker, pauseGenerator bool
	// jvmFlags restarts targetBroker with these flags. Such cases come last.
	jvmFlags []string

	// Nine of ten trials must have one of causes, and name targetBroker if namesBroker is set.
	causes      []result.Cause
	namesBroker bool
	// check replaces causes. Its run has one trial.
	check func(t *testing.T, trial *result.Trial)
}

func listPlantedCases() []plantedCase {
	only := func(cause result.Cause) []result.Cause { return []result.Cause{cause} }
	// At this rate the followers' fetches are waiting at the leader when a write arrives.
	const sparse = "--rate 1 --num-records 5 --warmup-records 1"
	var baselineMillis float64 // the followers also take time without a delay
	return []plantedCase{
		{name: "healthy", causes: []result.Cause{result.CauseNone, result.CauseLinger, result.CauseGenerator}},
		{name: "linger", flags: "--linger 100ms --batch-size 1MiB", causes: only(result.CauseLinger)},
		{name: "in-flight", flags: "--max-in-flight 1", network: config.Network{ClientRTT: plantedRTT}, causes: only(result.CauseClientQueue)},
		{name: "client-rtt", network: config.Network{ClientRTT: plantedRTT}, causes: only(result.CauseNetwork)},
		{name: "broker-rtt", network: config.Network{BrokerRTT: plantedRTT}, causes: only(result.CauseReplication)},
		{name: "leader", flags: "--topic led", pauseBroker: true, causes: only(result.CauseRequestQueue), namesBroker: true},
		{name: "follower", flags: "--topic followed", pauseBroker: true, causes: only(result.CauseReplication), namesBroker: true},
		{name: "fsync", flags: "--topic-config flush.messages=1", causes: only(result.CauseLogAppend)},
		{name: "quota", flags: "--command-property client.id=limited", causes: only(result.CauseThrottle)},
		{name: "commit-interval", flags: "--transactions on --commit-interval 500ms", causes: only(result.CauseTransaction)},
		{name: "consumer", flags: "--processing-time 400us", causes: only(result.CauseConsumer)},
		{name: "generator", pauseGenerator: true, causes: only(result.CauseGenerator)},

		{name: "period", flags: "--num-records 24000", pauseBroker: true, check: checkStallPeriod},
		{name: "network-stage", flags: sparse, network: config.Network{ClientRTT: plantedRTT}, check: func(t *testing.T, trial *result.Trial) {
			checkMillis(t, "network", diagnostics.InferClusterStages(trial).Network, 20, 2)
		}},
		{name: "replication-baseline", flags: sparse, check: func(t *testing.T, trial *result.Trial) {
			baselineMillis = diagnostics.InferClusterStages(trial).Replication
			t.Logf("replication without a delay: %.2f ms", baselineMillis)
		}},
		{name: "replication-stage", flags: sparse, network: config.Network{BrokerRTT: plantedRTT}, check: func(t *testing.T, trial *result.Trial) {
			checkMillis(t, "increase of replication", diagnostics.InferClusterStages(trial).Replication-baselineMillis, 20, 2)
		}},
		{
			name: "request-log", flags: "--topic flushed --rate 100 --num-records 800 --warmup-records 400", network: config.Network{BrokerRTT: plantedRTT},
			jvmFlags: []string{"-Dorg.slf4j.simpleLogger.log.kafka.request.logger=debug", "-Dorg.slf4j.simpleLogger.logFile=" + getRequestLogPath()},
			check:    checkRequestLog,
		},
		// The old generation is smaller than the live objects, so that every collection is a full one.
		{name: "heap", flags: "--broker-metrics METRICS --linger 1ms", jvmFlags: []string{"-Xms48m", "-Xmx48m", "-Xmn36m"}, causes: only(result.CauseGC), namesBroker: true},
	}
}

// TestPlantedCausesOnKafka counts how often the diagnosis names a planted cause. It needs an otherwise idle machine.
func TestPlantedCausesOnKafka(t *testing.T) {
	if *plantedDirectory == "" {
		t.Skip("run it with make diagnosis")
	}
	var cluster *plantedCluster
	if *plantedRepeats > 0 {
		cluster = startPlantedCluster(t)
	}
	for _, c := range listPlantedCases() {
		t.Run(c.name, func(t *testing.T) {
			directory := filepath.Join(*plantedDirectory, c.name)
			if cluster != nil {
				cluster.runCase(t, c, directory)
			}
			run, _, err := result.Load(directory)
			requireNoError(t, err)
			if c.check != nil {
				c.check(t, &run.Trials[0])
			} else {
				c.checkCauses(t, run.Trials)
			}
		})
	}
}

func (c plantedCase) checkCauses(t *testing.T, trials []result.Trial) {
	correctCount := 0
	for i, trial := range trials {
		b := diagnostics.FindBottleneck(&trial)
		isCorrect := slices.Contains(c.causes, b.Cause) && (!c.namesBroker || b.Broker != nil && *b.Broker == targetBroker)
		if isCorrect {
			correctCount++
		}
		if !isCorrect || i == 0 {
			t.Logf("trial %d, %s: %s", trial.Number, b.Cause, b.Evidence)
		}
	}
	if t.Logf("%d of %d trials have the expected cause %v", correctCount, len(trials), c.causes); correctCount == 0 || 10*correctCount < 9*len(trials) {
		t.Fail()
	}
}

func checkMillis(t *testing.T, name string, actual, expected, tolerance float64) {
	if t.Logf("%s: %.2f ms, expected %.2f ± %.2f ms", name, actual, expected, tolerance); !(math.Abs(actual-expected) <= tolerance) {
		t.Fail()
	}
}

func checkStallPeriod(t *testing.T, trial *result.Trial) {
	evidence := diagnostics.FindBottleneck(trial).Evidence
	if t.Log(evidence); !strings.Contains(evidence, "broker 3 stalls for about") || !strings.Contains(evidence, "every 2 s") {
		t.Fail()
	}
}

func getRequestLogPath() string { return filepath.Join(*plantedDirectory, "requests.log") }

// checkRequestLog compares the inferred stages with the times that targetBroker logged for the write probes.
func checkRequestLog(t *testing.T, trial *result.Trial) {
	log, err := os.ReadFile(getRequestLogPath())
	requireNoError(t, err)
	const timeLayout = "15:04:05.000"
	warmupEnd := trial.Started.Add(time.Duration(trial.WarmupSeconds * float64(time.Second))).Local().Format(timeLayout)
	var requestQueue, logAppend, replication []float64
	for line := range strings.Lines(string(log)) {
		_, entry, _ := strings.Cut(line, "Completed request:")
		if !strings.Contains(entry, `"PRODUCE"`) || !strings.Contains(entry, `-probes"`) || line[:len(timeLayout)] < warmupEnd {
			continue
		}
		var logged struct {
			Request                                       struct{ Acks config.Acks }
			RequestQueueTimeMs, LocalTimeMs, RemoteTimeMs float64
		}
		requireNoError(t, json.Unmarshal([]byte(entry), &logged))
		requestQueue, logAppend = append(requestQueue, logged.RequestQueueTimeMs), append(logAppend, logged.LocalTimeMs)
		if logged.Request.Acks == config.AcksAll {
			replication = append(replication, logged.RemoteTimeMs)
		}
	}
	compare := func(name string, inferred float64, logged []float64) {
		mean := stat.Mean(logged, nil)
		checkMillis(t, name, inferred, mean, max(0.2*mean, 1))
	}
	stages := diagnostics.InferClusterStages(trial)
	compare("request queue", stages.RequestQueue, requestQueue)
	compare("log append", stages.LogAppend, logAppend)
	compare("replication", stages.Replication, replication)
}

// plantedCluster is the one cluster on which every case runs.
type plantedCluster struct {
	*fault.Cluster
	// jvmFlags apply to the next start of targetBroker.
	jvmFlags []string
}

func startPlantedCluster(t *testing.T) *plantedCluster {
	requireNoError(t, os.MkdirAll(*plantedDirectory, 0o755))
	c, ctx := &plantedCluster{}, t.Context()
	var err error
	c.Cluster, err = fault.StartProxiedCluster(ctx, local.Config{
		HasMetricsAgent: true, Settings: map[string]string{"quota.window.num": "2"}, // by default a quota allows a burst of 10 s
		GetExtraJVMFlags: func(id int32) []string { return map[int32][]string{targetBroker: c.jvmFlags}[id] },
	})
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, c.Close()) })
	for _, spec := range []kafka.TopicSpec{
		{Name: "led", Assignment: [][]int32{{targetBroker, 1, 2}}},
		{Name: "followed", Assignment: [][]int32{{1, 2, targetBroker}}},
	} {
		requireNoError(t, c.Admin.CreateTopic(ctx, spec))
	}
	conn, err := c.Dialer.DialAny(ctx)
	requireNoError(t, err)
	defer conn.Close()
	response, err := conn.Request(ctx, &kmsg.AlterClientQuotasRequest{Entries: []kmsg.AlterClientQuotasRequestEntry{{
		Entity: []kmsg.AlterClientQuotasRequestEntryEntity{{Type: "client-id", Name: new("limited")}},
		Ops:    []kmsg.AlterClientQuotasRequestEntryOp{{Key: "producer_byte_rate", Value: 70_000}},
	}}})
	requireNoError(t, err)
	requireNoError(t, kerr.ErrorForCode(response.(*kmsg.AlterClientQuotasResponse).Entries[0].ErrorCode))
	c.primeBrokers(t)
	return c
}

func (c *plantedCluster) primeBrokers(t *testing.T) {
	c.runCase(t, plantedCase{flags: "--transactions off,on --repeat 1 --rate 10000 --num-records 30000"}, filepath.Join(t.TempDir(), "priming"))
}

func (c *plantedCluster) restartTargetBroker(t *testing.T, jvmFlags []string) {
	c.jvmFlags = jvmFlags
	broker, ctx := c.Local.Broker(targetBroker), t.Context()
	requireNoError(t, broker.Stop(ctx))
	requireNoError(t, broker.Start(ctx))
	_, err := c.Admin.WaitForTopic(ctx, "followed")
	requireNoError(t, err)
	// A restart moves the leaders of existing topics, so this one is new.
	requireNoError(t, c.Admin.DeleteTopics(ctx, "flushed"))
	requireNoError(t, c.Admin.CreateTopic(ctx, kafka.TopicSpec{Name: "flushed", Assignment: [][]int32{{targetBroker, 1, 2}}, Config: map[string]string{"flush.messages": "1"}}))
	_, err = c.Admin.WaitForTopic(ctx, "flushed")
	requireNoError(t, err)
	c.primeBrokers(t)
}

// runCase saves a run of planted in directory. Its trials are counted, so that they need no priming and are contiguous.
func (c *plantedCluster) runCase(t *testing.T, planted plantedCase, directory string) {
	requireNoError(t, os.RemoveAll(directory))
	if planted.jvmFlags != nil {
		c.restartTargetBroker(t, planted.jvmFlags)
	}
	c.Proxy.SetNetwork(planted.network)
	defer c.Proxy.SetNetwork(config.Network{})

	flags := map[string]string{
		"--acks": "all", "--idempotence": "on", "--transactions": "off", "--probes": "on", "--repeat": fmt.Sprint(*plantedRepeats),
		"--workload": "end-to-end", "--rate": "3000", "--num-records": "8400", "--warmup-records": "1200", "--warmup": "0",
		"-b": c.Local.BootstrapServers()[0], "--out": directory,
	}
	if planted.check != nil {
		flags["--repeat"] = "1"
	}
	for pair := range slices.Chunk(strings.Fields(planted.flags), 2) {
		flags[pair[0]] = cmp.Or(map[string]string{"METRICS": c.Local.MetricsURLs()[targetBroker-1].String()}[pair[1]], pair[1])
	}
	executable, err := os.Executable()
	requireNoError(t, err)
	child := exec.CommandContext(t.Context(), executable, "run", "--yes")
	for name, value := range flags {
		child.Args = append(child.Args, name, value)
	}
	var output syncBuffer
	child.Env, child.Stdout, child.Stderr = append(os.Environ(), "ACKBENCH_CHILD=1"), &output, &output
	requireNoError(t, local.KillOnParentExit(child))
	requireNoError(t, child.Start())

	ctx, stopPausing := context.WithCancel(t.Context())
	var pausing sync.WaitGroup
	if planted.pauseBroker {
		pausing.Go(func() {
			pausePeriodically(ctx, c.Local.Broker(targetBroker).PID(), 300*time.Millisecond, 2*time.Second)
		})
	} else if planted.pauseGenerator {
		pausing.Go(func() { pausePeriodically(ctx, child.Process.Pid, 100*time.Millisecond, 500*time.Millisecond) })
	}
	err = child.Wait()
	stopPausing()
	if pausing.Wait(); err != nil {
		t.Fatalf("%v: %s", err, &output)
	}
}

// pausePeriodically suspends a process for length in every period, until ctx ends.
func pausePeriodically(ctx context.Context, pid int, length, period time.Duration) {
	target := &process.Process{Pid: int32(pid)}
	for wait.Sleep(ctx, period-length) == nil && target.Suspend() == nil {
		time.Sleep(length)
		_ = target.Resume()
	}
}
