package fault

import (
	"context"
	"fmt"

	"ackbench/bench/cluster/local"
	"ackbench/bench/config"
)

// diskFull makes the leader's writes fail with EFBIG, which Kafka handles like ENOSPC. No disk is filled.
var diskFull = Fault{
	Name: config.DiskFull, UnsupportedReason: getUnsupportedReason(local.CanLimitFileSize, "only Linux can limit the file size of a running process"),
	injectFault: func(ctx context.Context, ic *InjectionContext) (string, error) {
		// The file size limit lasts until the process exits, so kill a broker that has not halted.
		ic.undo = func(context.Context) error {
			ic.targetBroker().Kill()
			return nil
		}
		if err := ic.targetBroker().LimitFileSize(1); err != nil {
			return "", err
		}
		if err := WaitUntil(ctx, "the leader to halt", func(context.Context) bool { return !ic.targetBroker().IsRunning() }); err != nil {
			return "", err
		}
		leaderChange, err := ic.waitForLeaderChange(ctx, ic.Cluster)
		return fmt.Sprintf("Broker %d could no longer write, as on a full disk (simulated), and halted; %s.", ic.target.Leader, leaderChange), err
	},
}
