package traffic

import (
	"fmt"

	"ackbench/bench/config"
)

// DivideMaxRate returns the part of --max-rate that applies to row, which is all of it if scenario is empty. Paced
// streams get parts in proportion to their rates, and closed loops share the rest equally.
func DivideMaxRate(row config.Settings, scenario config.Scenario, o config.Options, files PayloadFiles) (config.Rate, error) {
	// Beside a closed loop, paced streams get up to catchUpFactor times their rate, to recover from a stall.
	const catchUpFactor, roundingError = 1.25, 1e-12
	if o.MaxRate.IsMax() || len(scenario) == 0 {
		return o.MaxRate, nil
	}
	var ownDemand, pacedDemand, closedLoopCount float64 // a demand is a fraction of MaxRate
	for _, s := range scenario {
		t, err := New(s, o, files)
		if err != nil {
			return config.Rate{}, err
		}
		demand := t.ConvertRate(s.Rate, 0) / t.ConvertRate(o.MaxRate, 0)
		if pacedDemand += demand; demand == 0 {
			closedLoopCount++
		} else if s.Stream.Name == row.Stream.Name {
			ownDemand = demand
		}
	}
	pacedPart := 1.0
	if closedLoopCount > 0 {
		pacedPart = min(catchUpFactor*pacedDemand, (1+pacedDemand)/2)
	}
	if pacedDemand > 1+roundingError || closedLoopCount > 0 && pacedDemand > 1-roundingError {
		return config.Rate{}, fmt.Errorf("--max-rate %s caps the sum of all streams, and the paced ones alone need %.4g%% of it: lower their rates or raise --max-rate", o.MaxRate, 100*pacedDemand)
	}
	part := (1 - pacedPart) / max(closedLoopCount, 1)
	if ownDemand > 0 {
		part = max(pacedPart*ownDemand/pacedDemand, ownDemand*(1+roundingError))
	}
	return config.Rate{Records: part * o.MaxRate.Records, Bytes: part * o.MaxRate.Bytes}, nil
}
