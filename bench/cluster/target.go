// Package cluster is a run's interface to the cluster under test. It connects to the cluster or starts a local one,
// creates the topics of each trial, protects the brokers' disks, and deletes what the run created.
//
// A resource is recorded in OwnedResources before it is created, and nothing else is ever deleted.
package cluster

import (
	"context"
	"fmt"
	"io"
	"sync/atomic"

	"ackbench/bench/brokermetrics"
	"ackbench/bench/cluster/local"
	"ackbench/bench/config"
	"ackbench/bench/fault"
	"ackbench/bench/kafka"
	"ackbench/bench/result"
	"ackbench/bench/schedule"
)

// Connection holds the Dialer and Admin of a cluster, and its Local processes and Proxy if this process started them.
type Connection = fault.Cluster

// Target is the cluster under test. The caller must call Close, which also stops a local cluster.
type Target struct {
	*Connection
	// Info is the description that is saved with the results.
	Info result.Cluster
	// Metrics is nil unless OpenMetrics had an endpoint to read.
	Metrics *brokermetrics.Monitor
	// CommandOutput receives the output of --fault-command and --heal-command.
	CommandOutput io.Writer

	// placement and disks are set by ResolveSettings.
	placement Placement
	disks     []disk
	// brokerExitExpected is set while --fault-command may be stopping local brokers.
	brokerExitExpected atomic.Bool
}

// Connect connects to a cluster and to every broker that it advertises.
func Connect(ctx context.Context, dialer *kafka.Dialer) (*Target, error) {
	t := &Target{Connection: &Connection{Dialer: dialer, Admin: kafka.NewAdmin(dialer)}}
	if err := t.describeCluster(ctx); err != nil {
		_ = t.Close()
		return nil, err
	}
	return t, nil
}

// NewLocalConfig returns the configuration of the local cluster for options.
func NewLocalConfig(options config.Options) local.Config {
	return local.Config{
		Version: options.KafkaVersion, Settings: options.BrokerConfig, FullJIT: options.Warmup >= schedule.FullJITWarmup,
		HasMetricsAgent: !options.IsBrokerMetricsOff,
	}
}

// StartLocal starts a local cluster that supports the given faults, and SetNetwork if emulatesNetwork is set, and
// connects to it.
func StartLocal(ctx context.Context, localConfig local.Config, emulatesNetwork bool, faults ...config.Fault) (*Target, error) {
	start := fault.StartCluster
	if emulatesNetwork {
		start = fault.StartProxiedCluster
	}
	for _, name := range faults {
		if f := fault.ByName(name); f.UnsupportedReason != "" {
			return nil, fmt.Errorf("this system does not support the fault %s: %s", name, f.UnsupportedReason)
		} else if f.NeedsProxy {
			start = fault.StartProxiedCluster
		}
	}
	connection, err := start(ctx, localConfig)
	if err != nil {
		return nil, err
	}
	t := &Target{Connection: connection}
	if err := t.describeCluster(ctx); err != nil {
		_ = t.Close()
		return nil, err
	}
	t.Info.Local, t.Info.Version, t.Info.JVMFlags = true, t.Local.Version(), t.Local.JVMFlags()
	t.Info.EmulatedNetwork = emulatesNetwork
	for _, broker := range t.Info.Brokers { // the temporary directory is irrelevant to the results, and may contain the user name
		delete(broker.Config, "log.dirs")
		delete(broker.Config, "log.dir")
	}
	return t, nil
}

// describeCluster checks that every broker is reachable, and sets t.Info.
func (t *Target) describeCluster(ctx context.Context) error {
	metadata, err := t.Admin.FetchMetadata(ctx)
	if err != nil {
		return err
	}
	if err := t.Admin.DialAllBrokers(ctx, metadata); err != nil {
		return err
	}
	t.Info, err = t.Admin.DescribeCluster(ctx)
	return err
}

// GetPlacement returns where the run stores its records. It is valid after ResolveSettings.
func (t *Target) GetPlacement() Placement { return t.placement }
