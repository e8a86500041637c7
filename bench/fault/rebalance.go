package fault

import (
	"context"
	"fmt"
	"time"

	"ackbench/bench/config"
)

// rebalance kills a consumer, not a broker. The group stalls until the killed member's session times out.
var rebalance = Fault{Name: config.Rebalance, injectFault: func(ctx context.Context, ic *InjectionContext) (string, error) {
	startTime := time.Now()
	err := ic.ReplaceConsumer(ctx)
	return fmt.Sprintf("A consumer was killed and another joined; the group resumed consuming after %.1f s.", time.Since(startTime).Seconds()), err
}}
