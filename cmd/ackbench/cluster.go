package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"ackbench/bench"
	"ackbench/bench/cluster"
	"ackbench/bench/cluster/local"
)

func newClusterCommand(c console) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "cluster",
		GroupID: groupCluster,
		Short:   "run the local Kafka cluster until Ctrl-C; prints its bootstrap servers first",
		Example: `ackbench cluster --kafka-version 3.9.2 --broker-config num.io.threads=8`,
	}
	flags := cmd.Flags()
	brokerCount := flags.Int("brokers", 3, "start `N` brokers")
	planFlags := addPlanFlags(flags, "kafka-version", "broker-config", "broker-metrics")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *brokerCount < 1 || *brokerCount > 9 {
			return asUsageError(fmt.Errorf("--brokers %d: choose from 1 to 9", *brokerCount))
		}
		request, err := bench.ResolveRequest(planFlags, "")
		if err != nil {
			return err
		}
		config := cluster.NewLocalConfig(request.Plan.Options)
		config.BrokerCount, config.OnProgress = *brokerCount, c.PrintLine
		return serveCluster(cmd.Context(), c, config)
	}
	return cmd
}

// serveCluster runs a local cluster until ctx is done.
func serveCluster(ctx context.Context, c console, config local.Config) error {
	localCluster, err := local.Start(ctx, config)
	if err != nil {
		return err
	}
	c.printResult(strings.Join(localCluster.BootstrapServers(), ","))
	c.printMessage("Kafka %s is up, with its logs in %s. Ctrl-C stops it and removes its data.", localCluster.Version(), localCluster.DataDir())
	for _, broker := range localCluster.Brokers() {
		c.printMessage("Broker %d is process %d.", broker.ID(), broker.PID())
	}
	for _, url := range localCluster.MetricsURLs() {
		c.printMessage("To read a broker's metrics, add --broker-metrics %s", url)
	}
	// A broker that exits is reported once. The others keep running, since the user may have killed it on purpose.
	for lastMessage, tick := "", time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return localCluster.Close()
		case <-tick:
			if err := localCluster.Err(); err != nil && err.Error() != lastMessage {
				lastMessage = err.Error()
				c.PrintLine(lastMessage)
			}
		}
	}
}
