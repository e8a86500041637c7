package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"ackbench/bench"
	"ackbench/bench/check"
	"ackbench/report"
)

func newCheckCommand(c console) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "check",
		GroupID: groupCluster,
		Short:   "test the connection and each delivery mode without load, and review the settings",
		Example: `ackbench check -b b1:9092 --command-config client.properties`,
	}
	flags := cmd.Flags()
	format := flags.String("format", "table", "`FORMAT` of the output: table or json")
	setFlagValues(flags, "format", report.Table, report.JSON)
	planFlags := addPlanFlags(flags, "bootstrap-server", "command-config", "command-property", "topic", "topic-prefix", "group-prefix",
		"transactional-id-prefix", "acks", "idempotence", "transactions", "keys", "partitions", "replication-factor", "min-insync-replicas", "topic-config")
	flags.Lookup("bootstrap-server").Usage = "brokers of the cluster to check"
	flags.Lookup("topic").Usage = "check and review this existing topic, without writing to it"
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *format != "table" && *format != "json" {
			return asUsageError(fmt.Errorf("--format %s: choose table or json", *format))
		}
		request, err := bench.ResolveRequest(planFlags, "")
		if err != nil {
			return err
		} else if request.Dialer == nil {
			return asUsageError(errors.New("name the cluster to check with -b or --command-config"))
		}
		return runWithCleanupNotice(cmd.Context(), c, planFlags, "", func(ctx context.Context) error { return runCheck(ctx, c, request, *format == "json") })
	}
	return cmd
}

// runCheck prints each finding as it arrives, or with asJSON all at the end. It returns the first failed one as an error.
func runCheck(ctx context.Context, c console, request *bench.Request, asJSON bool) error {
	var findings []check.Finding
	var firstFailure error
	err := bench.Check(ctx, request.Dialer, request.Plan, func(finding check.Finding) {
		if findings = append(findings, finding); !asJSON {
			fmt.Fprintf(c.out, "%-8s %-21s %s\n", finding.Grade, finding.Step, toSingleLine(finding.Detail))
		}
		if finding.Grade == check.Failed && firstFailure == nil {
			firstFailure = fmt.Errorf("%s: %s", finding.Step, finding.Detail)
		}
	})
	for _, note := range request.Plan.Notes {
		c.PrintLine("Note: " + note)
	}
	if asJSON {
		err = errors.Join(err, json.NewEncoder(c.out).Encode(map[string]any{"findings": findings}))
	}
	return cmp.Or(err, firstFailure)
}
