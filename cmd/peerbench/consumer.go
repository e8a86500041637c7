package main

import (
	"fmt"
	"strings"
	"time"
)

// runConsumerSuite has every client consume the same records. ackbench audits only a topic that it filled itself, so
// it consumes its own topic; its CPU time covers only the consuming.
func runConsumerSuite(b *benchmark) {
	b.withKafkaCluster(func(cluster targetCluster) {
		load, records := loadConfig{batchSize: 1_000_000}.withDefaults(), fmt.Sprintf("%.0f", 4e6*b.duration.Seconds())
		var ackbench, franz []processResult
		cluster.withTopic(load.partitions, func(topic string) {
			cluster.runAckbench(load, "--workload", "produce", "--topic", topic, "--num-records", records)
			consumeWithJava := func(records string) processResult {
				process := cluster.runJava("ConsumerPerformance", "--bootstrap-server", cluster.brokers, "--topic", topic, "--num-records", records, "--hide-header")
				must(fmt.Sscan(strings.Trim(strings.Split(process.output, ",")[4], " "), &process.records))
				return process
			}
			javaBaseline, franzBaseline := consumeWithJava("1"), cluster.runFranz("--topic", topic, "--read", "1")
			measured := b.runInterleaved(
				func() float64 {
					_, trial := cluster.runAckbench(load, "--workload", "consume", "--num-records", records)
					ackbench = append(ackbench, processResult{records: float64(trial.Consumption.Records), seconds: trial.MeasuredSeconds})
					return float64(trial.Consumption.Records) / trial.Generator.CPUSeconds
				},
				func() float64 {
					franz = append(franz, cluster.runFranz("--topic", topic, "--read", records))
					return franz[len(franz)-1].recordsPerCPUSecond(franzBaseline)
				},
				func() float64 { return consumeWithJava(records).recordsPerCPUSecond(javaBaseline) })
			var ratiosToFranz samples
			for i := range ackbench {
				ratiosToFranz = append(ratiosToFranz, ackbench[i].records/ackbench[i].seconds/(franz[i].records/franz[i].seconds))
			}
			printConsumerRatios("with audit", measured[0], measured[1], measured[2])
			fmt.Printf("records/s x bare franz-go %v: %s\n", ratiosToFranz, formatVerdict(ratiosToFranz.median() >= 0.9))
			measureConsumerWithHistograms(cluster, load, measured[1], measured[2])
		})
		measureEndToEndMemory(cluster)
	})
}

// measureConsumerWithHistograms measures the most CPU-intensive consumer: paced records, whose latencies all differ
// and are all recorded. It shares its process with a producer, so the CPU time of a produce-only trial is subtracted.
func measureConsumerWithHistograms(cluster targetCluster, load loadConfig, franz, java samples) {
	load.rate = 1e6
	var ackbench samples
	for range cluster.rounds {
		_, catchUp := cluster.runAckbench(load, "--workload", "catch-up", "--duration", (2 * cluster.duration).String())
		_, produceOnly := cluster.runAckbench(load, "--workload", "produce", "--duration", (2 * cluster.duration).String())
		ackbench = append(ackbench, float64(catchUp.Consumption.Records)/(catchUp.Generator.CPUSeconds-produceOnly.Generator.CPUSeconds))
	}
	printConsumerRatios("with audit and histograms", ackbench, franz, java)
}

func printConsumerRatios(label string, ackbench, franz, java samples) {
	fmt.Printf("%-26s %5.2fM records per CPU-second; x consumer-perf-test %v: %s; x bare franz-go %v: %s\n",
		label, ackbench.median()/1e6, ackbench.divideBy(java), formatVerdict(ackbench.divideBy(java).median() >= 2),
		ackbench.divideBy(franz), formatVerdict(ackbench.divideBy(franz).median() >= 0.9))
}

func measureEndToEndMemory(cluster targetCluster) {
	const limitMB = 250
	for _, c := range []struct {
		loadConfig
		durationFactor int
	}{
		{loadConfig{name: "full speed"}, 1},
		{loadConfig{name: "ten times as long"}, 10},
		{loadConfig{name: "64 producers, 1,000 partitions", producers: 64, partitions: 1000}, 1},
	} {
		load := c.withDefaults()
		_, trial := cluster.runAckbench(load, "--duration", (time.Duration(c.durationFactor) * cluster.duration).String(), fmt.Sprint("--partitions=", load.partitions))
		printMemory("end to end, "+c.name, trial, limitMB)
	}
}
