package fault

import (
	"context"
	"fmt"

	"ackbench/bench/cluster/local"
	"ackbench/bench/config"
)

// rollingRestart shuts each broker down cleanly, after the previous one has rejoined the ISR, as in an upgrade.
var rollingRestart = Fault{
	Name: config.RollingRestart, UnsupportedReason: getUnsupportedReason(local.CanStopCleanly, "it has no signal for a clean shutdown, so run this under WSL"),
	injectFault: func(ctx context.Context, ic *InjectionContext) (string, error) {
		brokers := ic.Local.Brokers()
		for i, broker := range brokers {
			if i > 0 {
				if err := ic.Restore(ctx); err != nil {
					return "", fmt.Errorf("only %d of %d brokers had been shut down: %w", i, len(brokers), err)
				}
			}
			if err := broker.Stop(ctx); err != nil {
				return "", err
			}
		}
		return fmt.Sprintf("Each of the %d brokers in turn was shut down cleanly and restarted.", len(brokers)), nil
	},
}
