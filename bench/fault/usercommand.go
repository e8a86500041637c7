package fault

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"ackbench/bench/config"
	"ackbench/bench/kafka"
	"ackbench/bench/wait"
)

// Commands are the values of --fault-command and --heal-command. They may contain secrets, so neither they nor
// their output appear in an Outcome or an error.
type Commands struct {
	// Heal is empty if the cluster recovers without a command.
	Fault, Heal string
	Output      io.Writer
}

// userCommand counts the fault as observed if Commands.Fault exits with status 0, because not every failure is
// visible in Kafka's metadata. Recovery starts after a third of the remaining load duration.
var userCommand = Fault{Name: config.UserCommand, injectFault: func(ctx context.Context, ic *InjectionContext) (string, error) {
	environment, err := ic.buildEnvironment(ctx)
	if err != nil {
		return "", err
	}
	if ic.Commands.Heal != "" {
		ic.undo = func(ctx context.Context) error {
			err := ic.Commands.run(ctx, "--heal-command", ic.Commands.Heal, environment)
			if err != nil && ic.Commands.Output != nil { // after Ctrl-C, the returned error is not printed
				fmt.Fprintf(ic.Commands.Output, "The cluster may still be broken: %v.\n", err)
			}
			return err
		}
	}
	watchCtx, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	partitionChanged := make(chan bool, 1)
	go func() {
		_, err := ic.WaitForPartition(watchCtx, ic.Topics[0], ic.Partition, "changed", func(p kafka.Partition) bool {
			return p.Leader != ic.target.Leader || len(p.ISR) < len(p.Replicas)
		})
		partitionChanged <- err == nil
	}()
	if err := ic.Commands.run(ctx, "--fault-command", ic.Commands.Fault, environment); err != nil {
		return "", err
	}
	_ = wait.Sleep(ctx, time.Until(ic.LoadEndTime)/3)
	if stopWatching(); <-partitionChanged {
		return fmt.Sprintf("The fault command succeeded, and partition %d lost its leader or an in-sync replica.", ic.Partition), nil
	}
	return fmt.Sprintf("The fault command succeeded; partition %d kept its leader and its in-sync replicas.", ic.Partition), nil
}}

// buildEnvironment passes the target to the commands in environment variables. Cluster metadata is never
// interpolated into a command line, which prevents shell injection.
func (ic *InjectionContext) buildEnvironment(ctx context.Context) ([]string, error) {
	metadata, err := ic.Admin.FetchMetadata(ctx)
	if err != nil {
		return nil, err
	}
	host, port, _ := net.SplitHostPort(metadata.Brokers[ic.target.Leader].Address)
	values := []string{
		"ACKBENCH_BOOTSTRAP=" + strings.Join(ic.Dialer.BootstrapServers(), ","),
		"ACKBENCH_TOPIC=" + ic.Topics[0],
		fmt.Sprint("ACKBENCH_PARTITION=", ic.Partition),
		fmt.Sprint("ACKBENCH_BROKER_ID=", ic.target.Leader),
		"ACKBENCH_BROKER_HOST=" + host,
		"ACKBENCH_BROKER_PORT=" + port,
	}
	if ic.Local != nil {
		values = append(values, fmt.Sprint("ACKBENCH_BROKER_PID=", ic.targetBroker().PID()))
	}
	return slices.Concat(os.Environ(), values), nil
}

func (c Commands) run(ctx context.Context, flag, commandLine string, environment []string) error {
	output, closeOutput := relayOutput(c.Output)
	defer closeOutput()
	cmd := newShellCommand(ctx, commandLine)
	cmd.Env, cmd.Stdout, cmd.Stderr = environment, output, output
	cmd.WaitDelay = time.Second // a background process of the command may keep the output pipe open
	switch err := cmd.Run(); {
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("%s timed out", flag)
	default:
		return fmt.Errorf("%s failed (%w)", flag, err)
	}
}
