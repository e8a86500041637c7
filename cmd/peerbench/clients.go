package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"ackbench/bench/config"

	"ackbench/bench/cluster/local"
	"ackbench/bench/kafka"
	"ackbench/bench/result"
)

// loadConfig is a load that every client under test can generate. withDefaults fills its zero fields.
type loadConfig struct {
	name                                         string
	mode                                         config.Mode
	recordSize, batchSize, partitions, producers int
	rate                                         float64
	keyed, tls                                   bool
	compression                                  string
}

func (load loadConfig) withDefaults() loadConfig {
	load.mode, load.compression = cmp.Or(load.mode, config.ModeIdempotent), cmp.Or(load.compression, "none")
	load.recordSize, load.batchSize = cmp.Or(load.recordSize, 100), cmp.Or(load.batchSize, 16384)
	load.partitions, load.producers = cmp.Or(load.partitions, 3), cmp.Or(load.producers, 1)
	return load
}

// deliverySettings returns the mode as the three settings that both ackbench and the Java producer have.
func (load loadConfig) deliverySettings() (acks string, idempotent, transactional bool) {
	acks = cmp.Or(map[config.Mode]string{config.ModeAcksNone: "0", config.ModeAcksLeader: "1"}[load.mode], "all")
	return acks, load.mode == config.ModeIdempotent || load.mode == config.ModeTransactional, load.mode == config.ModeTransactional
}

// processResult is the record count, duration, CPU time and standard output of one process.
type processResult struct {
	records, seconds, cpuSeconds float64
	output                       string
}

// recordsPerCPUSecond subtracts baseline, the cost of starting and stopping the process, which is highest for Java.
func (process processResult) recordsPerCPUSecond(baseline processResult) float64 {
	return (process.records - baseline.records) / (process.cpuSeconds - baseline.cpuSeconds)
}

func runProcess(cmd *exec.Cmd) processResult {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		panicOnError(fmt.Errorf("%s: %w\n%s", cmd, err, stderr.String()))
	}
	return processResult{cpuSeconds: (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), output: stdout.String()}
}

// targetCluster is a cluster that all clients under test use with the same settings.
type targetCluster struct {
	*benchmark
	brokers string
	// caFile is the path of the CA certificate, if the cluster uses TLS.
	caFile            string
	admin             *kafka.Admin
	replicationFactor int
}

func (b *benchmark) connectCluster(brokers []string, caFile string) targetCluster {
	cluster := targetCluster{benchmark: b, brokers: strings.Join(brokers, ","), caFile: caFile, replicationFactor: len(brokers)}
	cluster.admin = kafka.NewAdmin(must(kafka.NewDialer(brokers, kafka.Properties{}.With(cluster.securityProperties()))))
	return cluster
}

func (c targetCluster) securityProperties() map[string]string {
	if c.caFile == "" {
		return nil
	}
	return map[string]string{"security.protocol": "SSL", "ssl.ca.location": c.caFile}
}

// withTopic calls use with a new topic whose leaders are evenly distributed, and then deletes it.
func (c targetCluster) withTopic(partitions int, use func(topic string)) {
	c.topicCount++
	spec := kafka.TopicSpec{Name: fmt.Sprint("peers-", c.topicCount), Partitions: partitions, ReplicationFactor: c.replicationFactor, Config: map[string]string{"min.insync.replicas": "2"}}
	panicOnError(c.admin.CreateTopic(c.ctx, spec))
	must(c.admin.WaitForTopic(c.ctx, spec.Name))
	use(spec.Name)
	panicOnError(c.admin.DeleteTopics(c.ctx, spec.Name))
}

// runTrial runs ackbench, and returns its first trial.
func (b *benchmark) runTrial(flags ...string) (processResult, result.Trial) {
	out := filepath.Join(b.tempDirectory, "run")
	defer os.RemoveAll(out)
	process := runProcess(exec.CommandContext(b.ctx, b.ackbenchPath, append([]string{"run", "--out", out, "--format", "json"}, flags...)...))
	var run result.Run
	panicOnError(json.Unmarshal([]byte(process.output), &run))
	trial := run.Trials[0]
	process.records, process.seconds = float64(trial.Records.Acked), trial.MeasuredSeconds
	return process, trial
}

// runAckbench runs one trial without warm-up.
func (c targetCluster) runAckbench(load loadConfig, flags ...string) (processResult, result.Trial) {
	acks, idempotent, transactional := load.deliverySettings()
	args := []string{
		"-b", c.brokers, "--repeat", "1", "--warmup", "0",
		"--acks", acks, fmt.Sprint("--idempotence=", idempotent), fmt.Sprint("--transactions=", transactional),
		fmt.Sprint("--record-size=", load.recordSize), fmt.Sprint("--batch-size=", load.batchSize), fmt.Sprint("--producers=", load.producers),
		"--compression", load.compression, "--rate=max",
	}
	if load.rate > 0 {
		args[len(args)-1] = fmt.Sprintf("--rate=%.0f", load.rate)
	}
	if load.keyed {
		args = append(args, "--keys", "uniform")
	}
	for key, value := range c.securityProperties() {
		args = append(args, "--command-property", key+"="+value)
	}
	return c.runTrial(append(args, flags...)...)
}

func (c targetCluster) produceWithAckbench(load loadConfig, duration time.Duration) (process processResult, trial result.Trial) {
	c.withTopic(load.partitions, func(topic string) {
		process, trial = c.runAckbench(load, "--workload", "produce", "--topic", topic, "--duration", duration.String())
	})
	return process, trial
}

func (c targetCluster) runFranz(flags ...string) processResult {
	process := runProcess(exec.CommandContext(c.ctx, c.franzPath, append(flags, "--brokers", c.brokers, "--ca", c.caFile)...))
	must(fmt.Sscan(process.output, &process.records, &process.seconds))
	return process
}

func (c targetCluster) produceWithFranz(load loadConfig, duration time.Duration) (process processResult) {
	c.withTopic(load.partitions, func(topic string) {
		process = c.runFranz("--topic", topic, "--duration", duration.String(), "--compression", load.compression, fmt.Sprintf("--rate=%.0f", load.rate),
			fmt.Sprint("--record-size=", load.recordSize), fmt.Sprint("--batch-size=", load.batchSize), fmt.Sprint("--producers=", load.producers),
			fmt.Sprint("--keyed=", load.keyed), fmt.Sprint("--transactions=", load.mode == config.ModeTransactional))
	})
	return process
}

// buildPerfTestArguments returns a command line for kafka-producer-perf-test, which ackbench run also accepts.
func (c targetCluster) buildPerfTestArguments(load loadConfig, topic string, records float64) []string {
	acks, idempotent, transactional := load.deliverySettings()
	args := []string{
		"--topic", topic, "--num-records", fmt.Sprintf("%.0f", records), "--record-size", strconv.Itoa(load.recordSize),
		"--throughput", fmt.Sprintf("%.0f", cmp.Or(load.rate, -1)),
	}
	if transactional {
		args = append(args, "--transaction-duration-ms", "100")
	}
	if load.keyed {
		args = append(args, "--key-distribution", "random", "--record-key-range", "10000")
	}
	return append(args, "--bootstrap-server", c.brokers, "--command-property",
		"acks="+acks, fmt.Sprint("enable.idempotence=", idempotent), fmt.Sprint("batch.size=", load.batchSize), "compression.type="+load.compression)
}

func (c targetCluster) runJava(class string, args ...string) processResult {
	return runProcess(must(local.NewToolCommand(c.ctx, "", "org.apache.kafka.tools."+class, args...)))
}

// produceWithJava derives seconds from the steady-state rate if flags request a warm-up.
func (c targetCluster) produceWithJava(load loadConfig, records float64, flags ...string) (process processResult) {
	c.withTopic(load.partitions, func(topic string) {
		process = c.runJava("ProducerPerformance", append(flags, c.buildPerfTestArguments(load, topic, records)...)...)
	})
	process.records, process.seconds = records, records/process.parseLastNumber(`([\d.]+) records/sec`)
	return process
}

// produceWithPerfTestArguments runs ackbench with the command line that produceWithJava gives
// kafka-producer-perf-test.
func (c targetCluster) produceWithPerfTestArguments(load loadConfig, records float64, flags ...string) (trial result.Trial) {
	c.withTopic(load.partitions, func(topic string) {
		_, trial = c.runTrial(append(flags, c.buildPerfTestArguments(load, topic, records)...)...)
	})
	return trial
}

// parseLastNumber returns the number in the first group of pattern's last match in the output.
func (process processResult) parseLastNumber(pattern string) float64 {
	matches := regexp.MustCompile(pattern).FindAllStringSubmatch(process.output, -1)
	if matches == nil {
		panicOnError(fmt.Errorf("no %s in:\n%s", pattern, process.output))
	}
	return must(strconv.ParseFloat(matches[len(matches)-1][1], 64))
}
