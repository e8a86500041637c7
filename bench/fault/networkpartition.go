package fault

import (
	"context"
	"fmt"

	"ackbench/bench/config"
)

// networkPartition isolates a leader from the other brokers and the controller, but not from clients. It keeps
// accepting records after it has lost leadership, and truncates them when it rejoins.
var networkPartition = Fault{Name: config.NetworkPartition, NeedsProxy: true, injectFault: func(ctx context.Context, ic *InjectionContext) (description string, err error) {
	ic.undo = newRuleRemover(ic.Proxy.isolateBroker(ic.target.Leader))
	err = ic.WithBrokerView(ic.followerIDs()[0], func(view *Cluster) error {
		leaderChange, err := ic.waitForLeaderChange(ctx, view)
		description = fmt.Sprintf("Broker %d was partitioned from the other brokers and the controller, and rejoined once %s.", ic.target.Leader, leaderChange)
		return err
	})
	return description, err
}}
