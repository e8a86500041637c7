package brokermetrics

import (
	"maps"
	"math"
	"slices"
	"strings"

	"ackbench/bench/result"
)

// An attribute is a cumulative JMX attribute of a broker.
type attribute struct {
	// mbean is an object name or a pattern. Its "type" comes first.
	mbean, name string
	// aliases are the Prometheus names that do not follow from mbean, and aliasScale converts their unit to the attribute's.
	aliases    []string
	aliasScale float64
}

// A series is one value of an attribute. Its labels are the properties of its MBean.
type series struct {
	labels map[string]string
	value  float64
}

// A scrape is a parsed response. It returns the series of an attribute, or none.
type scrape interface {
	findSeries(attribute) []series
}

// A source computes one counter, and returns NaN if the scrape lacks it.
type source struct {
	counter result.BrokerCounter
	// figure names the counter in a note about missing figures. It is empty if Kafka registers the MBean only on first use.
	figure     string
	attributes []attribute
	compute    func(scrape) float64
}

const (
	nanosecond  = 1e-9
	handlerPool = "kafka.server:type=KafkaRequestHandlerPool,name="
	topicTotals = "kafka.server:type=BrokerTopicMetrics,name="
	logFlush    = "kafka.log:type=LogFlushStats,name=LogFlushRateAndTimeMs"
)

// sources lists the counters. If two sources have the same counter, the first with a value is used.
var sources = []source{
	newCountSource(result.ProduceRequests, "request stages", formatProduceMBean("LocalTimeMs"), 1),
	newSumSource(result.RequestQueueMillis, "request stages", formatProduceMBean("RequestQueueTimeMs")),
	newSumSource(result.LocalMillis, "request stages", formatProduceMBean("LocalTimeMs")),
	newSumSource(result.RemoteMillis, "request stages", formatProduceMBean("RemoteTimeMs")),
	newSumSource(result.ResponseQueueMillis, "request stages", formatProduceMBean("ResponseQueueTimeMs")),
	newSumSource(result.ResponseSendMillis, "request stages", formatProduceMBean("ResponseSendTimeMs")),
	newSumSource(result.ThrottleMillis, "request stages", formatProduceMBean("ThrottleTimeMs")),
	// On a combined node the second MBean includes the controller's threads, but the first exists only since Kafka 4.2.
	newCountSource(result.HandlerIdleSeconds, "handler idle ratio", handlerPool+"BrokerRequestHandlerAvgIdlePercent", nanosecond),
	newCountSource(result.HandlerIdleSeconds, "handler idle ratio", handlerPool+"RequestHandlerAvgIdlePercent", nanosecond),
	// NetworkProcessorAvgIdlePercent averages the last 30 to 60 seconds, which belong to other trials.
	newSource(result.NetworkIdleSeconds, "network idle ratio", attribute{
		"kafka.server:type=socket-server-metrics,listener=*,networkProcessor=*", "io-wait-time-ns-total",
		[]string{"kafka_server_socketservermetrics_io_wait_time_ns_total", "kafka_server_socketservermetrics_io_wait_time_ns"}, 1,
	}, func(threads []series) float64 { return sumSeries(threads) / float64(len(threads)) * nanosecond }),
	newSource(result.CPUSeconds, "CPU time", attribute{
		"java.lang:type=OperatingSystem", "ProcessCpuTime", []string{"process_cpu_seconds_total", "redpanda_cpu_busy_seconds_total"}, 1 / nanosecond,
	}, func(all []series) float64 { return sumSeries(all) * nanosecond }),
	newSource(result.GCMillis, "GC time", attribute{
		"java.lang:type=GarbageCollector,name=*", "CollectionTime", []string{"jvm_gc_collection_seconds_sum"}, 1000,
	}, func(collectors []series) float64 { return sumSeries(slices.DeleteFunc(collectors, isConcurrentCycle)) }),
	newCountSource(result.Flushes, "", logFlush, 1),
	newSumSource(result.FlushMillis, "", logFlush),
	newCountSource(result.ISRShrinks, "ISR shrinks", "kafka.server:type=ReplicaManager,name=IsrShrinksPerSec", 1),
	newCountSource(result.BytesIn, "bytes", topicTotals+"BytesInPerSec", 1),
	newCountSource(result.BytesOut, "bytes", topicTotals+"BytesOutPerSec", 1),
	newCountSource(result.ReplicationBytesIn, "bytes", topicTotals+"ReplicationBytesInPerSec", 1),
}

// appInfo has the broker's id as a property.
var appInfo = attribute{mbean: "kafka.server:type=app-info,id=*", name: "StartTimeMs"}

func formatProduceMBean(stage string) string {
	return "kafka.network:type=RequestMetrics,name=" + stage + ",request=Produce"
}

// isConcurrentCycle identifies the MBeans of ZGC and Shenandoah that time whole cycles, beside those that time pauses.
func isConcurrentCycle(s series) bool {
	return strings.HasSuffix(s.labels["name"]+s.labels["gc"], " Cycles")
}

func newSource(counter result.BrokerCounter, figure string, a attribute, combine func([]series) float64) source {
	return source{counter, figure, []attribute{a}, func(s scrape) float64 { return combine(s.findSeries(a)) }}
}

func newCountSource(counter result.BrokerCounter, figure, mbean string, scale float64) source {
	return newSource(counter, figure, attribute{mbean: mbean, name: "Count"}, func(all []series) float64 { return sumSeries(all) * scale })
}

// newSumSource reads the sum of a histogram's samples. JMX has no such attribute, but its Mean covers all samples.
func newSumSource(counter result.BrokerCounter, figure, mbean string) source {
	mean, count := attribute{mbean: mbean, name: "Mean"}, attribute{mbean: mbean, name: "Count"}
	return source{counter, figure, []attribute{mean, count}, func(s scrape) float64 {
		if sum := s.findSeries(attribute{mbean: mbean, name: "sum"}); len(sum) > 0 {
			return sumSeries(sum)
		}
		return sumSeries(s.findSeries(mean)) * sumSeries(s.findSeries(count))
	}}
}

// sumSeries returns NaN if there are none.
func sumSeries(all []series) (sum float64) {
	if len(all) == 0 {
		return math.NaN()
	}
	for _, s := range all {
		sum += s.value
	}
	return sum
}

// computeCounters returns the cumulative value of each counter that s has.
func computeCounters(s scrape) result.BrokerCounters {
	const maxValue = 1e30 // so that no sum of increases is infinite, which JSON cannot hold
	counters := result.BrokerCounters{}
	for _, source := range slices.Backward(sources) {
		if value := source.compute(s); value >= 0 && value < maxValue { // the JVM reports -1 for an unsupported attribute
			counters[source.counter] = value
		}
	}
	return counters
}

// subtractCounters returns the increase of the counters that both have. It returns false if the broker has restarted.
func subtractCounters(after, before result.BrokerCounters) (result.BrokerCounters, bool) {
	increases := result.BrokerCounters{}
	for counter, value := range after {
		earlier, ok := before[counter]
		if !ok {
			continue
		}
		if value < earlier && slices.Contains([]result.BrokerCounter{result.CPUSeconds, result.ProduceRequests, result.BytesIn}, counter) {
			return nil, false
		}
		increases[counter] = math.Round(max(value-earlier, 0)*1e6) / 1e6 // Mean times Count is neither exact nor read atomically
	}
	return increases, true
}

// listMissingFigures names the figures that cannot be computed from counters.
func listMissingFigures(counters result.BrokerCounters) []string {
	missing := map[string]bool{}
	for _, source := range sources {
		if _, ok := counters[source.counter]; !ok && source.figure != "" {
			missing[source.figure] = true
		}
	}
	return slices.Sorted(maps.Keys(missing))
}

// listAttributes returns every attribute that is read.
func listAttributes() []attribute {
	attributes := []attribute{appInfo}
	for _, source := range sources {
		attributes = append(attributes, source.attributes...)
	}
	return attributes
}

// parseObjectName splits the name of an MBean. No MBean that is read has quoted properties.
func parseObjectName(name string) (domain string, properties map[string]string) {
	domain, list, _ := strings.Cut(name, ":")
	properties = map[string]string{}
	for property := range strings.SplitSeq(list, ",") {
		key, value, _ := strings.Cut(property, "=")
		properties[key] = value
	}
	return domain, properties
}
