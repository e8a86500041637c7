package bench

import (
	"fmt"
	"math"
	"slices"
	"time"

	"ackbench/bench/cluster"
	"ackbench/bench/plan"
	"ackbench/bench/result"
	"ackbench/bench/schedule"
)

// localBrokerCount is the size of the local cluster that Run starts.
const localBrokerCount = 3

// Preview implements --dry-run. It returns the steps that Run would execute, and lines that summarize their volume
// and duration. It makes no connection.
func Preview(c Config) (steps []schedule.Step, summary []string, _ error) {
	if err := c.validate(); err != nil {
		return nil, nil, err
	}
	c.printNewNotes(c.Terminal)
	var history schedule.History
	if c.Resume { // a finished trial is identified by its resolved settings
		c.Plan.RestoreAutoValues(c.SavedRun.Axes)
		history.Trials = c.SavedRun.Trials
	}
	clusters := c.Plan.Clusters()
	brokerCounts := make([]int, len(clusters)) // 0 if unknown
	for i, definition := range clusters {
		if c.Resume {
			brokerCounts[i] = len(c.SavedRun.GetCluster(result.Settings{"cluster": definition.Name}).Brokers)
		} else if c.dialers[definition.Name] == nil {
			brokerCounts[i] = localBrokerCount
		}
	}
	if slices.Min(brokerCounts) > 0 {
		c.Plan.BrokerCounts = brokerCounts
		if err := c.Plan.ResolveForCluster(brokerCounts[0]); err != nil {
			return nil, nil, UsageError{err}
		}
	} else {
		clear(brokerCounts) // the replication factor is not known either
	}
	steps = c.Strategy.NewScheduler(c.Plan)(history)
	for i, definition := range clusters {
		volume, err := cluster.EstimateVolume(c.Plan, filterSteps(steps, definition.Name), cluster.Placement{BrokerCount: brokerCounts[i]}, c.payloads)
		if err != nil {
			return nil, nil, err
		}
		if volume.Bytes > 0 && !math.IsInf(volume.Bytes, 1) {
			summary = append(summary, prefixClusterName(definition.Name, fmt.Sprintf("The run writes %s.", describeBytes(volume))))
		}
	}
	return steps, append(summary, fmt.Sprintf("%d trials, %s.", len(steps), describeDuration(c.Plan, steps))), nil
}

func describeDuration(p *plan.Plan, steps []schedule.Step) string {
	if slices.ContainsFunc(steps, func(s schedule.Step) bool { return s.LoadDuration() == 0 }) {
		return fmt.Sprintf("as long as %d records take in each of %d trials", p.NumRecords, len(steps))
	}
	text := fmt.Sprintf("about %v", schedule.EstimateDuration(steps).Round(time.Second))
	if _, maxPriming := schedule.GetPrimingBounds(p.Options); maxPriming > 0 {
		text += fmt.Sprintf(" after up to %v of priming", maxPriming)
		if len(p.Clusters()) > 1 {
			text += " per cluster"
		}
	}
	return text
}
