package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ackbench/bench/cluster"
	"ackbench/bench/config"
	"ackbench/bench/kafka"
	"ackbench/bench/plan"
	"ackbench/bench/shard"
	"ackbench/report"
)

// runWithCleanupNotice calls action. On every exit path, including a panic and a second Ctrl-C, it lists on stderr the
// resources that remain on the cluster and the command that deletes them. runID is empty unless the run is sharded.
func runWithCleanupNotice(ctx context.Context, c console, flags *plan.Flags, runID string, action func(context.Context) error) (err error) {
	ctx, monitor := cluster.WithCleanupMonitor(ctx, c.printAboveProgress)
	printControlTopic := func() { c.printAboveProgress(describeControlTopic(monitor.Locations(), flags, runID)) }
	printAll := func() {
		printControlTopic()
		c.printAboveProgress(describeOwnedResources(monitor.Locations(), flags))
	}
	beforeForcedExit.Store(&printAll)
	defer func() {
		if err == nil || ctx.Err() != nil { // after a signal, err is not printed
			printAll()
			return
		}
		printControlTopic()
		if notice := describeOwnedResources(monitor.Locations(), flags); notice != "" {
			err = errors.Join(err, errors.New(notice))
		}
	}()
	return action(ctx)
}

// describeOwnedResources returns "" if nothing remains. It reads the saved list, so it is safe while cleanup runs.
func describeOwnedResources(locations cluster.ResourceLocations, flags *plan.Flags) string {
	var notices []string
	for _, name := range locations.ClusterNames {
		owned, err := cluster.LoadOwnedResources(locations.Directory, locations.RunID, name)
		if err == nil && !owned.IsEmpty() { // the command itself reports a corrupt list
			notices = append(notices, fmt.Sprintf("Left on %s: %s.", strings.TrimSpace("the cluster "+name), owned))
		}
	}
	if notices == nil {
		return ""
	}
	directory := locations.Directory
	if strings.HasPrefix(directory, "-") {
		directory = "./" + directory
	}
	return strings.Join(append(notices, formatCleanAdvice(locations, flags, directory)), " ")
}

// describeControlTopic returns "" if there is no control topic.
func describeControlTopic(locations cluster.ResourceLocations, flags *plan.Flags, runID string) string {
	if locations.ControlTopic == "" {
		return ""
	}
	return fmt.Sprintf("Topic %s stays on the cluster for ackbench report --run-id. %s", locations.ControlTopic,
		formatCleanAdvice(locations, flags, "--run-id", runID, "--topic-prefix", shard.ExtractTopicPrefix(locations.ControlTopic, runID)))
}

// formatCleanAdvice returns the clean command for args, with the connection settings in flags. Secrets become a placeholder.
func formatCleanAdvice(locations cluster.ResourceLocations, flags *plan.Flags, args ...string) string {
	const placeholder = "SECRET"
	advice, command := "To clean up, run", append([]string{"ackbench", "clean"}, args...)
	if len(locations.Bootstrap) > 0 {
		command = append(command, "-b", strings.Join(locations.Bootstrap, ","))
	}
	command = append(command, flags.ListClusterArguments()...)
	path, properties, _ := flags.ResolveConnection("") // the command has already connected with these flags
	if path != "" {
		command = append(command, "--command-config", path)
	}
	clientSettings := kafka.Properties{}.With(properties).ClientSettings()
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		value := properties[key]
		if _, isClientSetting := clientSettings[key]; isClientSetting {
			continue
		} else if config.LooksSecret(key, value) {
			advice, value = "To clean up, fill in each "+placeholder+" and run", placeholder
		}
		command = append(command, "--command-property", key+"="+value)
	}
	return advice + ": " + report.QuoteCommand(command...)
}
