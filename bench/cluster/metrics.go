package cluster

import (
	"context"
	"net/url"

	"ackbench/bench/brokermetrics"
	"ackbench/bench/result"
)

// OpenMetrics sets t.Metrics to the agents of a local cluster, or else to those of urls that are its brokers'.
// It returns notes about the endpoints that cannot be used. targets are all clusters of the run.
func (t *Target) OpenMetrics(ctx context.Context, urls []*url.URL, targets []*Target) (notes []string) {
	if t.Local != nil {
		urls = t.Local.MetricsURLs()
	}
	if len(urls) == 0 {
		return nil
	}
	var otherClusters []result.Cluster
	for _, other := range targets {
		if t.Local == nil && other.Local == nil && other.Info.ID != t.Info.ID { // a local cluster has its own URLs
			otherClusters = append(otherClusters, other.Info)
		}
	}
	t.Metrics = brokermetrics.Open(ctx, urls, t.Info, otherClusters)
	return t.Metrics.Notes
}

// Close releases the cluster's connections, and stops a local cluster.
func (t *Target) Close() error {
	t.Metrics.Close()
	return t.Connection.Close()
}
