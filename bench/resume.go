package bench

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ackbench/bench/cluster"
	"ackbench/bench/config"
	"ackbench/bench/result"
	"ackbench/bench/schedule"
	"ackbench/workloads/traffic"
)

// prepareResume gives the plan the values that auto had in run. It fails if new trials on targets
// would not be comparable with the saved ones.
func (c Config) prepareResume(run *result.Run, targets []*cluster.Target) error {
	const advice = "leave the flag out, or start a new run from this one with --baseline"
	if len(run.Command) > 1 && run.Command[1] != c.Command.Name {
		return fmt.Errorf("the run in %s was started by ackbench %s, and only that command can resume it", run.Dir, run.Command[1])
	}
	if !slices.EqualFunc(run.ListClusters(), targets, func(saved result.Cluster, t *cluster.Target) bool { return saved.Name == t.Info.Name }) {
		return errors.New("--resume cannot change --cluster: " + advice)
	}
	for i, saved := range run.ListClusters() {
		if current := targets[i].Info; saved.Local != current.Local || !saved.Local && saved.ID != current.ID {
			return withClusterName(saved.Name, fmt.Errorf("the run in %s used another cluster (%s): %s", run.Dir, strings.Join(saved.Bootstrap, ","), advice))
		}
	}
	c.Plan.RestoreAutoValues(run.Axes)
	if err := c.Plan.ResolveForCluster(len(targets[0].Info.Brokers)); err != nil {
		return fmt.Errorf("the run in %s cannot continue with its saved settings: %w", run.Dir, err)
	}
	options := c.Plan.FormatOptions()
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(options)), slices.Sorted(maps.Keys(run.Options))) {
		mayChange := name == "repeat" || name == "max-duration" && run.IsSearch() // both only add trials
		if options[name] != run.Options[name] && !mayChange {
			if setting, isStreamSetting := strings.CutPrefix(name, result.OtherStreamPrefix); isStreamSetting {
				return fmt.Errorf("--resume cannot change the streams (%s): %s", setting, advice)
			}
			return fmt.Errorf("--resume cannot change --%s: %s", name, advice)
		}
	}
	for _, axis := range c.Plan.Axes() {
		if !slices.ContainsFunc(run.Axes, func(a result.Axis) bool { return a.Name == axis.Name && slices.Equal(a.Values, axis.Values) }) {
			return fmt.Errorf("--resume cannot change --%s: %s", axis.Name, advice)
		}
	}
	return nil
}

// NewCapacitySearch returns the Strategy of ackbench capacity, after checking that the plan has a capacity to find
// and that SavedRun, if there is one, can be repeated or resumed as a search. Every error is a UsageError.
func (r *Request) NewCapacitySearch(resume bool) (*schedule.CapacitySearch, error) {
	search, err := schedule.NewCapacitySearch(r.Plan)
	if err == nil && r.Plan.Streams() != nil {
		err = checkTraffic(r.Plan, r.payloads)
		search.ConvertRate = func(row config.Settings, rate config.Rate) float64 {
			trafficSpec, _ := traffic.New(row, r.Plan.Options, r.payloads) // checkTraffic has accepted it
			return trafficSpec.ConvertRate(rate, 0)
		}
	}
	switch saved := r.SavedRun; {
	case err != nil, saved == nil:
	case !saved.IsSearch() && len(saved.Trials) > 0:
		err = fmt.Errorf("the run in %s is not a capacity search: to search with its settings, use --plan %[1]s/%s", saved.Dir, planFile)
	case resume && saved.DescribeSLO() != describeSLO(r.Plan):
		err = errors.New("--resume cannot change --slo: leave the flag out, or start a new search from this one with --baseline")
	}
	return search, asUsageError(err)
}
