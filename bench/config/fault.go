package config

import "time"

// Fault names the failure that is injected during a trial.
type Fault string

// The values of --fault.
const (
	NoFault          Fault = "none"
	KillLeader       Fault = "kill-leader"
	LaggingFailover  Fault = "lagging-failover"
	RollingRestart   Fault = "rolling-restart"
	NetworkPartition Fault = "partition"
	LostAcks         Fault = "lost-acks"
	DiskFull         Fault = "disk-full"
	Rebalance        Fault = "rebalance"
	LeaderElection   Fault = "leader-election"
	UserCommand      Fault = "command"
)

// FaultDescriptor lists the requirements of a fault. Other code tests these instead of the fault's name.
type FaultDescriptor struct {
	Name Fault
	// MinDuration is the shortest --duration in which the fault takes effect. DefaultDuration also covers recovery.
	MinDuration, DefaultDuration time.Duration
	// NeedsFollowers is set if the fault requires a replication factor above 1.
	NeedsFollowers bool
	// NeedsConsumers is set if the fault acts on a live consumer group, which the consumers must then join.
	NeedsConsumers bool
	// NeedsOwnTopic is set if the fault alters a topic, which the run must therefore have created.
	NeedsOwnTopic bool
	// WorksOnAnyCluster is set if the fault does not require the local cluster.
	WorksOnAnyCluster bool
	// RunsCommand is set if the fault runs Options.FaultCommand, which may stop any broker.
	RunsCommand bool
	// IsConfinedToStream is set if the fault acts on one stream's topics or clients, and not on a broker.
	IsConfinedToStream bool
}

// Faults lists the faults in display order, without NoFault.
var Faults = []FaultDescriptor{
	{Name: KillLeader, MinDuration: 12 * time.Second, DefaultDuration: 30 * time.Second},
	{Name: LaggingFailover, MinDuration: 12 * time.Second, DefaultDuration: 30 * time.Second, NeedsFollowers: true},
	{Name: RollingRestart, MinDuration: 30 * time.Second, DefaultDuration: time.Minute},
	{Name: NetworkPartition, MinDuration: 12 * time.Second, DefaultDuration: 25 * time.Second, NeedsFollowers: true},
	{Name: LostAcks, MinDuration: 2 * time.Second, DefaultDuration: 10 * time.Second, IsConfinedToStream: true},
	{Name: DiskFull, MinDuration: 12 * time.Second, DefaultDuration: 30 * time.Second},
	{Name: Rebalance, MinDuration: 10 * time.Second, DefaultDuration: 15 * time.Second, NeedsConsumers: true, IsConfinedToStream: true},
	{
		Name: LeaderElection, MinDuration: 2 * time.Second, DefaultDuration: 10 * time.Second,
		NeedsFollowers: true, NeedsOwnTopic: true, WorksOnAnyCluster: true, IsConfinedToStream: true,
	},
	{Name: UserCommand, MinDuration: time.Second, DefaultDuration: 30 * time.Second, WorksOnAnyCluster: true, RunsCommand: true},
}

// IsSet reports whether f is neither NoFault nor empty.
func (f Fault) IsSet() bool { return f != "" && f != NoFault }

// Descriptor returns the entry of Faults for f. NoFault and unknown names have no requirements.
func (f Fault) Descriptor() FaultDescriptor {
	for _, descriptor := range Faults {
		if descriptor.Name == f {
			return descriptor
		}
	}
	return FaultDescriptor{Name: f}
}
