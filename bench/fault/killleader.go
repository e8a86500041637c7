package fault

import (
	"context"
	"fmt"

	"ackbench/bench/config"
)

// killLeader crashes the leader. Followers on the same machine rarely lag, so it understates the loss with acks=1.
var killLeader = Fault{Name: config.KillLeader, injectFault: func(ctx context.Context, ic *InjectionContext) (string, error) {
	ic.targetBroker().Kill()
	leaderChange, err := ic.waitForLeaderChange(ctx, ic.Cluster)
	return fmt.Sprintf("Broker %d was killed; %s.", ic.target.Leader, leaderChange), err
}}
