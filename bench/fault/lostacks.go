package fault

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"ackbench/bench/config"
	"ackbench/bench/wait"
)

const (
	// dropDuration is how long responses are dropped. minDropInterval lets a retry succeed between two drops.
	dropDuration    = 3 * time.Second
	minDropInterval = 500 * time.Millisecond
)

// lostAcks closes the connection after the broker appends a batch and before the producer gets the response, so
// that a retry without idempotence duplicates the batch.
var lostAcks = Fault{Name: config.LostAcks, NeedsProxy: true, injectFault: func(ctx context.Context, ic *InjectionContext) (string, error) {
	var nextDropTime time.Time
	var isAcksZero atomic.Bool
	rule := ic.Proxy.AddRule(func(r Request) Action {
		if !r.IsProduceTo(ic.Topics...) || time.Now().Before(nextDropTime) {
			return Pass
		}
		nextDropTime = time.Now().Add(minDropInterval)
		isAcksZero.Store(!r.expectsResponse())
		return DropResponse
	})
	ic.undo = newRuleRemover(rule)
	_ = wait.Sleep(ctx, min(dropDuration, time.Until(ic.LoadEndTime)/2))
	err := WaitUntil(ctx, "a response to drop", func(context.Context) bool { return rule.InterceptCount() > 0 || isAcksZero.Load() })
	if rule.InterceptCount() == 0 {
		return "The requests used acks=0, so there was no response to drop.", err
	}
	return fmt.Sprintf("%d requests were written and their responses dropped by closing the connection.", rule.InterceptCount()), err
}}
