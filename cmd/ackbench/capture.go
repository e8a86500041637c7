package main

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kerr"

	"ackbench/bench"
	"ackbench/bench/capture"
	"ackbench/bench/config"
	"ackbench/bench/kafka"
	"ackbench/bench/plan"
)

func newCaptureCommand(c console) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "capture",
		GroupID: groupCluster,
		Short:   "sample live topics, without writing, and print a plan that imitates their traffic",
		Example: `ackbench capture -b b1:9092 --topic orders > orders.yaml
ackbench capture -b b1:9092 --topic orders,payments --window 24h > day.yaml`,
	}
	flags := cmd.Flags()
	topics := flags.StringSlice("topic", nil, "`NAMES` of the topics to sample; several become the streams of one plan")
	window := flags.String("window", "10m", "`TIME` to sample, up to each topic's latest record")
	sampleSize := flags.String("sample-size", "64MiB", "`SIZE` after which no more is fetched from a topic")
	planFlags := addPlanFlags(flags, "bootstrap-server", "command-config", "command-property")
	flags.Lookup("bootstrap-server").Usage = "brokers of the topics' cluster"
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		captureConfig, err := parseCaptureFlags(*topics, *window, *sampleSize)
		if err != nil {
			return asUsageError(err)
		}
		request, err := bench.ResolveRequest(planFlags, "")
		if err != nil {
			return err
		} else if request.Dialer == nil {
			return asUsageError(errors.New("name the topics' cluster with -b or --command-config"))
		}
		admin := kafka.NewAdmin(request.Dialer)
		defer admin.Close()
		draft, err := capture.Run(cmd.Context(), admin, captureConfig)
		if errors.Is(err, capture.ErrNoRecords) || errors.Is(err, kerr.UnknownTopicOrPartition) || errors.Is(err, kerr.InvalidTopicException) {
			return asUsageError(err)
		} else if err != nil {
			return err
		}
		return printDraft(c, draft)
	}
	return cmd
}

func parseCaptureFlags(topics []string, window, sampleSize string) (c capture.Config, err error) {
	const maxTopicCount = 100
	c.GrowthTime = 5 * time.Second
	for _, name := range topics {
		if name = strings.TrimSpace(name); name != "" && !slices.Contains(c.Topics, name) {
			c.Topics = append(c.Topics, name)
		}
	}
	if len(c.Topics) == 0 || len(c.Topics) > maxTopicCount {
		return c, fmt.Errorf("name 1 to %d topics with --topic, as in --topic orders,payments", maxTopicCount)
	}
	if c.Window, err = config.ParseDuration(window); err != nil || c.Window < time.Second || c.Window > config.MaxProfileDuration {
		return c, fmt.Errorf("--window %.60q: write a time from 1s to 30d, like 10m", window)
	}
	if c.SampleBytes, err = config.ParseSize(sampleSize); err != nil || c.SampleBytes < 64*config.KiB || c.SampleBytes > 16*config.GiB {
		return c, fmt.Errorf("--sample-size %.60q: write a size from 64KiB to 16GiB, like 64MiB", sampleSize)
	}
	return c, nil
}

func printDraft(c console, draft *plan.Draft) error {
	text, err := draft.EncodeYAML()
	if err == nil {
		_, err = c.out.Write(text)
	}
	return err
}
