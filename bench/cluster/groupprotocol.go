package cluster

import (
	"fmt"

	"ackbench/bench/config"
)

// checkGroupProtocols fails if a row needs a group protocol whose feature the cluster has not enabled.
func (t *Target) checkGroupProtocols(rows []config.Settings) error {
	requirements := map[config.GroupProtocol]struct{ feature, release string }{
		config.ConsumerProtocol: {"group.version", "4.0"},
		config.ShareProtocol:    {"share.version", "4.2"},
	}
	for _, row := range rows {
		if required, ok := requirements[row.GroupProtocol]; ok && t.Info.Features[required.feature] < 1 {
			return fmt.Errorf("--group-protocol %s needs the feature %s=1, which this cluster (Kafka %s) has not enabled: use Kafka %s or later, and kafka-features upgrade if its metadata is older",
				row.GroupProtocol, required.feature, t.Info.Version, required.release)
		}
	}
	return nil
}
