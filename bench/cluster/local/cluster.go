// Package local runs Apache Kafka as child processes on loopback: one KRaft controller and one or more brokers.
//
// The child processes are killed when this process exits for any reason, and the next Start removes the data that a
// killed process left. Java comes from JAVA_HOME or PATH. Kafka comes from KAFKA_HOME, or is downloaded with Maven and
// cached.
package local

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
)

// Cluster is a running local cluster. It and its nodes are safe for concurrent use.
type Cluster struct {
	config       Config
	installation installation
	metricsAgent string // the path of its jar, or empty
	id           string
	dataDir      *dataDir
	controller   *Node
	brokers      []*Node
	closeOnce    func() error
}

// maxPortAttempts is how many times Start selects ports, which another process may bind before Kafka does.
const maxPortAttempts = 3

// Start returns once every broker serves requests and has all brokers in its metadata. ctx limits only the startup; the
// cluster then runs until Close.
func Start(ctx context.Context, config Config) (*Cluster, error) {
	config, err := config.resolve()
	if err != nil {
		return nil, err
	}
	kafka, err := ensureInstallation(ctx, config.Version, serverProfile, config.OnProgress)
	if err != nil {
		return nil, err
	}
	var metricsAgent string
	if config.HasMetricsAgent {
		metricsAgent = ensureMetricsAgent(ctx, config.OnProgress)
	}
	config.OnProgress(fmt.Sprintf("starting Kafka %s on this machine", kafka.version))
	for attempt := 1; ; attempt++ {
		data, err := createDataDir()
		if err != nil {
			return nil, err
		}
		c := &Cluster{config: config, installation: kafka, metricsAgent: metricsAgent, id: newClusterID(), dataDir: data}
		c.closeOnce = sync.OnceValue(c.tearDown)
		if err = c.start(ctx); err == nil {
			return c, nil
		}
		_ = c.Close() // the startup error is more useful, and the next Start removes leftover data
		if !errors.Is(err, errPortInUse) || attempt == maxPortAttempts {
			return nil, err
		}
	}
}

func (c *Cluster) start(ctx context.Context) error {
	if err := c.assignAddresses(); err != nil {
		return err
	}
	// The brokers load their classes while the controller is still being formatted.
	for _, broker := range c.brokers {
		if err := errors.Join(broker.writeConfigFiles(), broker.startProcess(buildServerArgs(broker))); err != nil {
			return err
		}
	}
	if err := c.startController(ctx); err != nil {
		return err
	}
	for _, broker := range c.brokers {
		if err := broker.waitUntilServing(ctx, c.brokers, c.Err); err != nil {
			return err
		}
	}
	return nil
}

// assignAddresses creates the nodes and assigns each listener a free port.
func (c *Cluster) assignAddresses() error {
	addresses, err := findFreeAddresses(1 + c.config.BrokerCount*(2+len(c.config.Listeners)))
	if err != nil {
		return err
	}
	nextEndpoint := func(l Listener) endpoint {
		address := addresses[0]
		addresses = addresses[1:]
		return endpoint{Listener: l, bound: address, advertised: address}
	}
	quorum := nextEndpoint(controllerListener)
	c.controller = &Node{cluster: c, id: controllerID, endpoints: []endpoint{quorum}, controllerAddress: quorum.bound}
	for id := int32(1); int(id) <= c.config.BrokerCount; id++ {
		plaintext := nextEndpoint(plaintextListener)
		if c.config.AdvertisedAddress != nil {
			if plaintext.advertised, err = c.config.AdvertisedAddress(id, plaintext.bound); err != nil {
				return fmt.Errorf("choosing the address that broker %d advertises: %w", id, err)
			}
		}
		broker := &Node{cluster: c, id: id, endpoints: []endpoint{plaintext}, controllerAddress: quorum.bound}
		if c.config.ControllerAddress != nil {
			if broker.controllerAddress, err = c.config.ControllerAddress(id, quorum.bound); err != nil {
				return fmt.Errorf("choosing the controller address for broker %d: %w", id, err)
			}
		}
		for _, l := range c.config.Listeners {
			broker.endpoints = append(broker.endpoints, nextEndpoint(l))
		}
		c.brokers = append(c.brokers, broker)
	}
	return c.assignMetricsAddresses(addresses)
}

// startController formats the controller's storage with Kafka's StorageTool, which enables the release's features, such
// as transaction.version 2, and then starts the controller.
func (c *Cluster) startController(ctx context.Context) error {
	n := c.controller
	if err := errors.Join(n.writeConfigFiles(), n.startProcess(buildFormatArgs(n))); err != nil {
		return err
	}
	format := n.currentProcess()
	select {
	case <-format.exited:
	case <-ctx.Done():
		return ctx.Err()
	}
	if !format.exitState.Success() {
		return n.checkUnexpectedExit()
	}
	return n.startProcess(buildServerArgs(n))
}

// BootstrapServers returns the brokers' advertised plaintext addresses, sorted by broker id.
func (c *Cluster) BootstrapServers() []string { return c.Addresses(plaintextListener.Name) }

// Addresses returns the brokers' addresses on the named listener, or nil if there is no such listener.
func (c *Cluster) Addresses(listener string) []string {
	var addresses []string
	for _, broker := range c.brokers {
		for _, e := range broker.endpoints {
			if e.Name == listener {
				addresses = append(addresses, e.advertised)
			}
		}
	}
	return addresses
}

// Version returns the version of Kafka that is running.
func (c *Cluster) Version() string { return c.installation.version }

// JVMFlags returns the brokers' JVM flags that affect performance.
func (c *Cluster) JVMFlags() []string { return buildBrokerFlags(c.config.FullJIT) }

// DataDir returns the directory that contains each node's configuration, log and data until Close.
func (c *Cluster) DataDir() string { return c.dataDir.path }

// FreeDiskBytes returns the free space of the file system that contains DataDir.
func (c *Cluster) FreeDiskBytes() (uint64, error) { return getFreeDiskBytes(c.dataDir.path) }

// Brokers returns the brokers sorted by id. Ids start at 1.
func (c *Cluster) Brokers() []*Node { return slices.Clone(c.brokers) }

// Broker returns the broker with the given id, or nil if there is none.
func (c *Cluster) Broker(id int32) *Node {
	if id < 1 || int(id) > len(c.brokers) {
		return nil
	}
	return c.brokers[id-1]
}

// Err returns an error, with the cause from the server log, if a node exited unexpectedly and has not been restarted.
func (c *Cluster) Err() error {
	for _, n := range c.nodes() {
		if err := n.checkUnexpectedExit(); err != nil {
			return err
		}
	}
	return nil
}

// Close kills every node and removes the data. It is idempotent.
func (c *Cluster) Close() error { return c.closeOnce() }

func (c *Cluster) tearDown() error {
	var closing sync.WaitGroup
	for _, n := range c.nodes() {
		closing.Go(n.close)
	}
	closing.Wait()
	return c.dataDir.remove()
}

func (c *Cluster) nodes() []*Node {
	if c.controller == nil {
		return nil
	}
	return append([]*Node{c.controller}, c.brokers...)
}
