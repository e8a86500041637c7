package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"ackbench/bench/cluster"
	"ackbench/bench/kafka"
	"ackbench/bench/plan"
	"ackbench/bench/result"
)

// Clean deletes what the run saved at path has left on its clusters, and returns a line for each cluster that it
// cleaned, even if another failed. The connection settings in flags override those of the run.
func Clean(ctx context.Context, flags *plan.Flags, path string) (summary []string, firstErr error) {
	directory, err := openRunDirectory(path)
	if err != nil {
		return nil, err
	}
	defer directory.Close()
	directory.trackOwnedResources(ctx)
	for _, saved := range directory.Run.ListClusters() {
		line, err := cleanCluster(ctx, flags, directory, saved)
		if firstErr = cmp.Or(firstErr, withClusterName(saved.Name, err)); err == nil {
			summary = append(summary, prefixClusterName(saved.Name, line))
		}
	}
	return summary, firstErr
}

func cleanCluster(ctx context.Context, flags *plan.Flags, directory *RunDirectory, saved result.Cluster) (summary string, _ error) {
	owned, err := directory.loadOwnedResources(saved.Name)
	if err != nil {
		return "", err
	}
	if owned.IsEmpty() || saved.Local {
		return "The run left nothing to remove.", owned.Clear()
	}
	overrides, err := flags.Resolve(plan.Sources{})
	if err != nil {
		return "", UsageError{err}
	}
	dialer, err := newCleanupDialer(flags, filepath.Join(directory.Run.Dir, planFile), saved, overrides.Bootstrap)
	if err != nil {
		return "", UsageError{err}
	}
	target, err := cluster.Connect(ctx, dialer)
	if err != nil {
		return "", err
	}
	defer target.Close()
	if target.Info.Name = saved.Name; owned.ClusterID == target.Info.ID {
		cluster.TrackLocations(ctx, func(locations *cluster.ResourceLocations) { locations.Bootstrap = overrides.Bootstrap })
	}
	summary = fmt.Sprintf("Removed %s and %s. The run has no transaction open.",
		english.Plural(len(owned.Topics), "topic", ""), english.Plural(len(owned.Groups), "group", ""))
	if err := owned.DeleteAll(ctx, target); err != nil {
		cause, _, _ := strings.Cut(err.Error(), "\n") // the caller finds the full list through its CleanupMonitor
		return "", errors.New(cause)
	}
	return summary, nil
}

// newCleanupDialer returns the dialer of a saved cluster. bootstrap is the value of -b.
func newCleanupDialer(flags *plan.Flags, savedPlan string, saved result.Cluster, bootstrap []string) (*kafka.Dialer, error) {
	if saved.Name == "" {
		properties, err := readProperties(flags, savedPlan)
		if err != nil {
			return nil, err
		} else if len(bootstrap) > 0 {
			return kafka.NewDialer(bootstrap, properties)
		}
		dialer, err := kafka.NewDialer(saved.Bootstrap, properties)
		if err == nil && !flags.KeepsConnectionFile(savedPlan) {
			err = checkAddressesListed(dialer, properties, "-b ")
		}
		return dialer, err
	}
	clusters, err := flags.ResolveClusters(savedPlan)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(clusters, func(c plan.Cluster) bool { return c.Name == saved.Name })
	if i < 0 {
		return nil, fmt.Errorf("give its address as --cluster %s=HOST:PORT, without -b", saved.Name)
	}
	dialer, _, err := newClusterDialer(clusters[i])
	return dialer, err
}
