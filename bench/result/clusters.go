package result

import "slices"

// ClusterName returns --cluster, which is empty in a run without named clusters.
func (s Settings) ClusterName() string { return s["cluster"] }

// ListClusters returns the named clusters of the run or, if there are none, its only cluster.
func (r *Run) ListClusters() []Cluster {
	if len(r.Clusters) == 0 {
		return []Cluster{r.Cluster}
	}
	return r.Clusters
}

// SetClusters records the clusters of the run, of which there must be at least one.
func (r *Run) SetClusters(clusters []Cluster) {
	if r.Cluster, r.Clusters = clusters[0], nil; r.Cluster.Name != "" {
		r.Clusters = clusters
	}
}

// GetCluster returns the cluster on which the trials with the given settings ran.
func (r *Run) GetCluster(settings Settings) Cluster {
	if i := slices.IndexFunc(r.Clusters, func(c Cluster) bool { return c.Name == settings.ClusterName() }); i >= 0 {
		return r.Clusters[i]
	}
	return r.Cluster
}
