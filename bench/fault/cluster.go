// Package fault injects failures into a Kafka cluster, verifies that they took effect, and recovers the cluster.
//
// Waits poll the cluster's observed state, and time out with an error that names the awaited condition.
package fault

import (
	"context"
	"errors"

	"ackbench/bench/cluster/local"
	"ackbench/bench/kafka"
)

// Cluster is a Kafka cluster into which faults are injected.
type Cluster struct {
	Dialer *kafka.Dialer
	Admin  *kafka.Admin
	// Local is nil unless this process started the cluster. Proxy is nil unless StartProxiedCluster did.
	Local *local.Cluster
	Proxy *Proxy
}

// StartCluster starts a local cluster.
func StartCluster(ctx context.Context, config local.Config) (*Cluster, error) {
	nodes, err := local.Start(ctx, config)
	if err != nil {
		return nil, err
	}
	c, err := Connect(nodes.BootstrapServers()...)
	if err != nil {
		return nil, errors.Join(err, nodes.Close())
	}
	c.Local = nodes
	return c, nil
}

// Connect connects to a running local cluster. Closing the result does not stop the brokers.
func Connect(bootstrap ...string) (*Cluster, error) {
	dialer, err := kafka.NewDialer(bootstrap, kafka.Properties{})
	if err != nil {
		return nil, err
	}
	return &Cluster{Dialer: dialer, Admin: kafka.NewAdmin(dialer)}, nil
}

// WithBrokerView calls fn with a Cluster that bootstraps from only the local broker brokerID, and so returns that
// broker's metadata while it is reachable.
func (c *Cluster) WithBrokerView(brokerID int32, fn func(view *Cluster) error) error {
	view, err := Connect(c.Local.Broker(brokerID).Address())
	if err != nil {
		return err
	}
	defer view.Close()
	return fn(view)
}

// StartProxiedCluster starts a local cluster whose clients, brokers and controller reach each other only through a proxy.
func StartProxiedCluster(ctx context.Context, config local.Config) (*Cluster, error) {
	proxy := newProxy()
	config.AdvertisedAddress, config.ControllerAddress = proxy.listenForBroker, proxy.listenForController
	c, err := StartCluster(ctx, config)
	if err != nil {
		proxy.Close()
		return nil, err
	}
	c.Proxy = proxy
	return c, nil
}

// Close closes the connections, and stops the local cluster and the proxy if there are any.
func (c *Cluster) Close() error {
	c.Admin.Close()
	if c.Proxy != nil {
		defer c.Proxy.Close()
	}
	if c.Local == nil {
		return nil
	}
	return c.Local.Close()
}
