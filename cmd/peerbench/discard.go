package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"ackbench/bench/config"

	"ackbench/bench/kafkatest/discard"
	"ackbench/bench/kafkatest/secured"
	"ackbench/bench/result"
)

// baselineDuration is the duration of a run that measures only startup and shutdown.
const baselineDuration = 10 * time.Millisecond

// withDiscardCluster calls use with three discard brokers, so that the load generator is the bottleneck.
func (b *benchmark) withDiscardCluster(brokerConfig discard.Config, useTLS bool, use func(targetCluster, *discard.Broker)) {
	brokerConfig.BrokerCount = 3
	var caFile string
	if useTLS {
		ca := secured.NewCA("peers")
		brokerConfig.TLS, caFile = ca.Issue("broker", "127.0.0.1").ServerConfig(), filepath.Join(b.tempDirectory, "ca.pem")
		panicOnError(os.WriteFile(caFile, []byte(ca.CertificatePEM()), 0o600))
	}
	broker := must(discard.Start(brokerConfig))
	defer broker.Close()
	cluster := b.connectCluster(broker.Addrs(), caFile)
	defer cluster.admin.Close()
	use(cluster, broker)
}

// newGoMeasurements returns functions that measure records per CPU-second: first of ackbench, then of franz-go.
func (c targetCluster) newGoMeasurements(load loadConfig) []func() float64 {
	duration := c.duration
	if load.rate > 0 { // otherwise startup variance would dominate the small CPU time
		duration *= 3
	}
	ackbenchBaseline, _ := c.produceWithAckbench(load, baselineDuration)
	franzBaseline := c.produceWithFranz(load, baselineDuration)
	return []func() float64{
		func() float64 {
			process, _ := c.produceWithAckbench(load, duration)
			return process.recordsPerCPUSecond(ackbenchBaseline)
		},
		func() float64 { return c.produceWithFranz(load, duration).recordsPerCPUSecond(franzBaseline) },
	}
}

func runCPUSuite(b *benchmark) {
	for _, size := range []struct {
		bytes                                 int
		javaRate, franzTarget, perfTestTarget float64
	}{{100, 1.5e6, 4, 10}, {1024, 250e3, 2, 8}} {
		var ratiosToFranz, ratiosToJava []samples
		for _, batch := range []int{16384, 1_000_000} {
			load := loadConfig{name: fmt.Sprintf("%d B records, %d B batches", size.bytes, batch), recordSize: size.bytes, batchSize: batch}.withDefaults()
			if !b.caseFilter.MatchString(load.name) {
				continue
			}
			b.withDiscardCluster(discard.Config{}, false, func(cluster targetCluster, _ *discard.Broker) {
				// Java runs longer, so that JIT compilation is a small part of its CPU time.
				baseline := cluster.produceWithJava(load, 10)
				measured := b.runInterleaved(append(cluster.newGoMeasurements(load), func() float64 {
					return cluster.produceWithJava(load, size.javaRate*3*b.duration.Seconds()).recordsPerCPUSecond(baseline)
				})...)
				ratiosToFranz, ratiosToJava = append(ratiosToFranz, measured[0].divideBy(measured[1])), append(ratiosToJava, measured[0].divideBy(measured[2]))
				fmt.Printf("%-34s %6.2fM records per CPU-second; x franz-go %v; x perf-test %v\n",
					load.name, measured[0].median()/1e6, measured[0].divideBy(measured[1]), measured[0].divideBy(measured[2]))
			})
		}
		printGeometricMean("x franz-go", ratiosToFranz, size.franzTarget)
		printGeometricMean("x perf-test", ratiosToJava, size.perfTestTarget)
	}
}

func runFeaturesSuite(b *benchmark) {
	var all []samples
	for _, load := range []loadConfig{
		{name: "paced at 10k/s", rate: 10e3},
		{name: "paced at 500k/s", rate: 500e3},
		{name: "keyed", keyed: true},
		{name: "1,000 partitions", partitions: 1000},
		{name: "1,000 partitions, keyed", partitions: 1000, keyed: true},
		{name: "64 producers", producers: 64},
		{name: "transactions", mode: config.ModeTransactional},
		{name: "gzip", compression: "gzip"},
		{name: "snappy", compression: "snappy"},
		{name: "lz4", compression: "lz4"},
		{name: "zstd", compression: "zstd"},
		{name: "TLS", tls: true},
	} {
		if b.caseFilter.MatchString(load.name) {
			b.withDiscardCluster(discard.Config{}, load.tls, func(cluster targetCluster, _ *discard.Broker) {
				measured := b.runInterleaved(cluster.newGoMeasurements(load.withDefaults())...)
				ratio := measured[0].divideBy(measured[1])
				all = append(all, ratio)
				fmt.Printf("%-34s %6.2fM records per CPU-second; x franz-go %v: %s\n", load.name, measured[0].median()/1e6, ratio, formatVerdict(ratio.median() > 1))
			})
		}
	}
	printGeometricMean("x franz-go", all, 2)
}

func runScalingSuite(b *benchmark) {
	for _, codec := range []string{"zstd", "gzip", "none"} {
		b.withDiscardCluster(discard.Config{}, false, func(cluster targetCluster, _ *discard.Broker) {
			measureProducers := func(producers int) func() float64 {
				return func() float64 {
					process, _ := cluster.produceWithAckbench(loadConfig{compression: codec, producers: producers, keyed: true}.withDefaults(), b.duration)
					return process.records / process.seconds
				}
			}
			measured := b.runInterleaved(measureProducers(1), measureProducers(2))
			fmt.Printf("keyed, compression %-5s %6.2fM records/s with one producer; x %v with two\n", codec, measured[0].median()/1e6, measured[1].divideBy(measured[0]))
		})
	}
}

func runMemorySuite(b *benchmark) {
	const limitMB = 100
	for _, c := range []struct {
		loadConfig
		brokerConfig   discard.Config
		durationFactor int
	}{
		{loadConfig: loadConfig{name: "full speed"}, durationFactor: 1},
		{loadConfig: loadConfig{name: "full speed, ten times as long"}, durationFactor: 10},
		{loadConfig: loadConfig{name: "1 MB batches", batchSize: 1_000_000}, durationFactor: 1},
		{loadConfig: loadConfig{name: "64 producers, 1,000 partitions", producers: 64, partitions: 1000}, durationFactor: 1},
		{loadConfig: loadConfig{name: "the same, keyed", producers: 64, partitions: 1000, keyed: true}, durationFactor: 1},
		{loadConfig: loadConfig{name: "1M/s offered, 100k/s taken", rate: 1e6}, brokerConfig: discard.Config{MaxRecordsPerSec: 100e3}, durationFactor: 3},
	} {
		if b.caseFilter.MatchString(c.name) {
			b.withDiscardCluster(c.brokerConfig, false, func(cluster targetCluster, _ *discard.Broker) {
				_, trial := cluster.produceWithAckbench(c.withDefaults(), time.Duration(c.durationFactor)*b.duration)
				printMemory("producing, "+c.name, trial, limitMB)
			})
		}
	}
}

func printMemory(label string, trial result.Trial, limitMB float64) {
	megabytes := float64(trial.Generator.ResidentBytes) / 1e6
	fmt.Printf("%-48s %4.0f MB, limit %g: %s\n", label, megabytes, limitMB, formatVerdict(megabytes < limitMB))
}
