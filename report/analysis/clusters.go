package analysis

import (
	"slices"
	"strings"

	"ackbench/bench/result"
	"ackbench/report/internal/xslices"
)

// mergeClusterProperties returns the properties that list gives the run's clusters. A value on which they differ names
// each cluster, as in "old: 3.9.2; new: 4.4.0".
func mergeClusterProperties(run *result.Run, list func(result.Cluster) []property) []property {
	type clusterProperty struct {
		property
		cluster string
	}
	clusters := run.ListClusters()
	var all []clusterProperty
	for _, c := range clusters {
		for _, p := range list(c) {
			if p.value != "" || p.scope == BrokerScope {
				all = append(all, clusterProperty{p, c.Name})
			}
		}
	}
	return xslices.Map(xslices.GroupBy(all, func(p clusterProperty) string { return p.name }), func(same []clusterProperty) property {
		merged := same[0].property
		if len(same) < len(clusters) || slices.ContainsFunc(same, func(p clusterProperty) bool { return p.value != merged.value }) {
			merged.value = strings.Join(xslices.Map(same, func(p clusterProperty) string { return p.cluster + ": " + p.value }), "; ")
		}
		return merged
	})
}

// DiffersBetweenClusters reports whether the clusters of one run have different values of a broker setting.
func (d *Dataset) DiffersBetweenClusters(p Property) bool {
	return p.Scope == BrokerScope && slices.ContainsFunc(d.Runs, func(run *result.Run) bool {
		described := xslices.Filter(run.Clusters, func(c result.Cluster) bool { return len(c.Brokers) > 0 && c.Brokers[0].Config[p.Name] != "" })
		return len(xslices.Distinct(described, func(c result.Cluster) string { return c.Brokers[0].Config[p.Name] })) > 1
	})
}
