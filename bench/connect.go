package bench

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/errgroup"

	"ackbench/bench/cluster"
	"ackbench/bench/kafka"
	"ackbench/bench/plan"
	"ackbench/bench/schedule"
)

// localClusterMemory is the resident memory of a local cluster under load.
const localClusterMemory = 1100 * humanize.MByte

// withClusterName adds the name of a named cluster to err, unless err is nil.
func withClusterName(name string, err error) error {
	if name == "" || err == nil {
		return err
	}
	return fmt.Errorf("cluster %s: %w", name, err)
}

// prefixClusterName adds the name of a named cluster to a sentence.
func prefixClusterName(name, sentence string) string {
	if name == "" {
		return sentence
	}
	return "Cluster " + name + ": " + sentence
}

// filterSteps returns the steps that run on the named cluster.
func filterSteps(steps []schedule.Step, clusterName string) []schedule.Step {
	return slices.DeleteFunc(slices.Clone(steps), func(s schedule.Step) bool { return s.Settings.Cluster != clusterName })
}

// newClusterDialer returns the dialer of a named external cluster, and the properties that configure it.
func newClusterDialer(c plan.Cluster) (*kafka.Dialer, kafka.Properties, error) {
	properties, err := loadProperties(c.CommandConfig, c.Properties)
	if err != nil {
		return nil, properties, err
	} else if err := properties.Validate(); err != nil {
		return nil, properties, err
	}
	dialer, err := kafka.NewDialer(c.Bootstrap, properties)
	if err == nil && c.IsAddressFromFile() {
		err = checkAddressesListed(dialer, properties, "--cluster "+c.Name+"=")
	}
	return dialer, properties, err
}

// checkAddressesListed fails if dialer, whose addresses a file chose, would send credentials to an address that
// properties do not list. flagPrefix precedes the addresses in the argument that confirms them.
func checkAddressesListed(dialer *kafka.Dialer, properties kafka.Properties, flagPrefix string) error {
	if dialer.Security() == "PLAINTEXT" {
		return nil
	}
	trusted, err := kafka.NewDialer(nil, properties) // fails without bootstrap.servers
	if err != nil || slices.ContainsFunc(dialer.BootstrapServers(), func(address string) bool { return !slices.Contains(trusted.BootstrapServers(), address) }) {
		return fmt.Errorf("the plan would send credentials to an address that the connection file does not list, which a file alone may not do: to confirm, add %s%s",
			flagPrefix, strings.Join(dialer.BootstrapServers(), ","))
	}
	return nil
}

// resolveClusterDialers sets the dialer of each named external cluster.
func (r *Request) resolveClusterDialers() error {
	for _, c := range r.Plan.Clusters() {
		if !c.HasExternalCluster() {
			continue
		}
		dialer, properties, err := newClusterDialer(c)
		if err != nil {
			return withClusterName(c.Name, err)
		}
		r.dialers[c.Name] = dialer
		if location := c.LocateOwnConnectionFile(); location != "" && len(c.Bootstrap) == 0 {
			r.Plan.Notes = append(r.Plan.Notes, fmt.Sprintf("The cluster %s, %s, is named by the file in %s.", c.Name, strings.Join(dialer.BootstrapServers(), ","), location))
		}
		if keys := slices.Sorted(maps.Keys(properties.ClientSettings())); len(keys) > 0 && c.CommandConfig != r.Plan.CommandConfig {
			r.Plan.Notes = append(r.Plan.Notes, prefixClusterName(c.Name,
				fmt.Sprintf("Its connection file's %s is not used, so that every cluster gets the same client settings.", strings.Join(keys, ", "))))
		}
		for _, ignored := range properties.DescribeIgnoredKeys() {
			r.Plan.AddNotes([]string{"The client setting " + ignored + "."})
		}
	}
	return r.Plan.CheckConnectionFileInUse()
}

// connect connects to the user's clusters and starts the local ones, concurrently. The caller must call closeTargets.
func (c Config) connect(ctx context.Context) (_ []*cluster.Target, err error) {
	clusters := c.Plan.Clusters()
	if count := uint64(len(clusters) - len(c.dialers)); count > 1 && count*localClusterMemory > DescribeMachine().MemoryBytes {
		return nil, UsageError{fmt.Errorf("%d local clusters need about %s of memory, and this machine has %s: compare fewer at once",
			count, humanize.Bytes(count*localClusterMemory), humanize.Bytes(DescribeMachine().MemoryBytes))}
	}
	targets := make([]*cluster.Target, len(clusters))
	defer func() {
		if err != nil {
			closeTargets(targets)
		}
	}()
	connecting, connectCtx := errgroup.WithContext(ctx)
	var printMutex sync.Mutex
	for i, definition := range clusters {
		connecting.Go(func() (err error) {
			targets[i], err = c.connectCluster(connectCtx, definition, func(message string) {
				printMutex.Lock()
				defer printMutex.Unlock()
				c.Terminal.PrintLine(prefixClusterName(definition.Name, message))
			})
			return withClusterName(definition.Name, err)
		})
	}
	if err := connecting.Wait(); err != nil {
		return nil, err
	}
	for i, target := range targets {
		if err := clusters[i].CheckBrokerConfig(target.Info.Brokers[0].Config); err != nil {
			return nil, UsageError{err}
		}
		c.Plan.AddNotes(clusters[i].Notes)
		target.Info.Name, target.Dialer, target.CommandOutput = clusters[i].Name, target.Dialer.WithSocketBuffers(getSocketBuffers(c.Plan)), c.FaultCommandOutput
		if j := slices.IndexFunc(targets, func(other *cluster.Target) bool { return other.Info.ID == target.Info.ID }); j < i {
			c.Plan.Notes = append(c.Plan.Notes, fmt.Sprintf("Clusters %s and %s have the same cluster id.", clusters[j].Name, clusters[i].Name))
		}
		if c.Sharding.Assignment.Index == 0 { // every shard would read the same counters
			for _, note := range target.OpenMetrics(ctx, c.Plan.BrokerMetrics, targets) {
				c.Plan.Notes = append(c.Plan.Notes, prefixClusterName(target.Info.Name, note))
			}
		}
	}
	return targets, nil
}

func (c Config) connectCluster(ctx context.Context, definition plan.Cluster, onProgress func(string)) (*cluster.Target, error) {
	if dialer := c.dialers[definition.Name]; dialer != nil {
		return cluster.Connect(ctx, dialer)
	}
	options := c.Plan.Options
	options.KafkaVersion, options.BrokerConfig = definition.KafkaVersion, definition.BrokerConfig
	localConfig := cluster.NewLocalConfig(options)
	localConfig.HasFollowerFetching, localConfig.OnProgress = c.Plan.HasClientRack(), onProgress
	return cluster.StartLocal(ctx, localConfig, c.Plan.EmulatesNetwork(), c.Plan.Faults()...)
}

// closeTargets closes the targets that are not nil.
func closeTargets(targets []*cluster.Target) {
	for _, target := range targets {
		if target != nil {
			_ = target.Close()
		}
	}
}
