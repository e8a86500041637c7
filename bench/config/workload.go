package config

// Workload names what a trial produces and consumes.
type Workload string

// The values of --workload.
const (
	EndToEnd  Workload = "end-to-end"
	Produce   Workload = "produce"
	Consume   Workload = "consume"
	CatchUp   Workload = "catch-up"
	Transform Workload = "transform"
)

// Latency names one of the latencies that a trial records.
type Latency string

// The values of WorkloadDescriptor.PrimaryLatency.
const (
	AckLatency      Latency = "ack"
	EndToEndLatency Latency = "end-to-end"
)

// WorkloadDescriptor lists the capabilities of a workload. Other code tests these instead of the workload's name.
type WorkloadDescriptor struct {
	Name Workload
	// Aliases are the other spellings that --workload accepts.
	Aliases []string

	// Produces is set if producers send the measured load. Otherwise they only fill a topic beforehand, --rate
	// does not apply, and the throughput is that of the consumers.
	Produces bool
	// ConsumesLive is set if consumers read records as they are produced.
	ConsumesLive bool
	// ReadsBacklog is set if consumers read records long after they were written, so the log must retain them.
	ReadsBacklog bool
	// Transforms is set if the measured producers are workers that consume an input topic. They take a record
	// when it is delivered, add a header to it and may process it twice. --groups and --members do not apply.
	Transforms bool

	// NeedsPacedRate is set if the workload cannot run at rate max.
	NeedsPacedRate bool
	// HasSteadyLatency is set if latency should be constant during a trial. A capacity search, a fault and drift
	// detection require that.
	HasSteadyLatency bool
	// PrimaryLatency is the latency that reports lead with. It is empty if the workload measures none.
	PrimaryLatency Latency

	// AllowsExistingTopic is set if the workload can run with --topic.
	AllowsExistingTopic bool
	// FixedTopicCount is the number of topics that a trial creates, or 0 if --topics sets it.
	FixedTopicCount int
	// TopicRoles names those topics, for messages.
	TopicRoles []string
	// WritesPerRecord is the number of topics to which each record is written.
	WritesPerRecord int

	// PeakWorkload is the workload that primes the brokers for this one and measures its peak throughput.
	PeakWorkload Workload
}

// Workloads lists the workloads in display order. The first is the default.
var Workloads = []WorkloadDescriptor{
	{
		Name: EndToEnd, Aliases: []string{"e2e"}, Produces: true, ConsumesLive: true,
		HasSteadyLatency: true, PrimaryLatency: EndToEndLatency,
		AllowsExistingTopic: true, WritesPerRecord: 1, PeakWorkload: EndToEnd,
	},
	{
		Name: Produce, Produces: true,
		HasSteadyLatency: true, PrimaryLatency: AckLatency,
		AllowsExistingTopic: true, WritesPerRecord: 1, PeakWorkload: Produce,
	},
	{
		Name: Consume, ReadsBacklog: true,
		AllowsExistingTopic: true, WritesPerRecord: 1, PeakWorkload: Consume,
	},
	{
		Name: CatchUp, Aliases: []string{"catchup"}, Produces: true, ReadsBacklog: true,
		NeedsPacedRate: true, PrimaryLatency: AckLatency,
		AllowsExistingTopic: true, WritesPerRecord: 1, PeakWorkload: EndToEnd,
	},
	{
		Name: Transform, Produces: true, ConsumesLive: true, Transforms: true,
		HasSteadyLatency: true, PrimaryLatency: EndToEndLatency,
		FixedTopicCount: 3, TopicRoles: []string{"input", "output", "dead-letter"},
		WritesPerRecord: 2, PeakWorkload: Transform,
	},
}

// Descriptor returns the entry of Workloads for w, which callers must not modify. An empty or unknown name, as
// a saved result may have, gets the default workload's.
func (w Workload) Descriptor() *WorkloadDescriptor {
	for i := range Workloads {
		if Workloads[i].Name == w {
			return &Workloads[i]
		}
	}
	return &Workloads[0]
}

// Consumes reports whether the workload has consumers.
func (d *WorkloadDescriptor) Consumes() bool { return d.ConsumesLive || d.ReadsBacklog }

// HasConsumerGroups reports whether --groups, --members and --offset-commit configure the workload's consumers.
func (d *WorkloadDescriptor) HasConsumerGroups() bool { return d.Consumes() && !d.Transforms }

// CatchesUp reports whether consumers start with a backlog while producers continue. End-to-end latency is
// then the age of the backlog, and consumer lag is expected.
func (d *WorkloadDescriptor) CatchesUp() bool { return d.Produces && d.ReadsBacklog }

// ListWorkloads returns the names of the workloads for which matches returns true.
func ListWorkloads(matches func(*WorkloadDescriptor) bool) []string {
	var names []string
	for i := range Workloads {
		if matches(&Workloads[i]) {
			names = append(names, string(Workloads[i].Name))
		}
	}
	return names
}
