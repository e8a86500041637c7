package experiments

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"

	"github.com/shirou/gopsutil/v4/process"

	"ackbench/bench/cluster/local"
	"ackbench/bench/fault"
)

// ChildFlag is the hidden flag of ackbench prove whose value must be passed to RunChild.
const ChildFlag = "child"

// childConfig is passed to a child process as JSON. Exactly one of Producer and Consumer is set.
type childConfig struct {
	Bootstrap []string
	Producer  *producerConfig
	Consumer  *consumerConfig
}

// childProcess is a second instance of this executable, running a client that a scenario can kill or suspend.
type childProcess struct {
	*harness
	cmd        *exec.Cmd
	resumePipe io.Closer
	stderr     bytes.Buffer
	// err is set once exited is closed.
	exited chan struct{}
	err    error
}

// startChild starts a child process, which is killed when the scenario ends or this process exits for any reason.
func (h *harness) startChild(config childConfig) *childProcess {
	config.Bootstrap = h.Dialer.BootstrapServers()
	cmd := exec.CommandContext(h.ctx, must(os.Executable()), "prove", "--"+ChildFlag, string(must(json.Marshal(config))))
	failOnError(local.KillOnParentExit(cmd))
	c := &childProcess{harness: h, cmd: cmd, resumePipe: must(cmd.StdinPipe()), exited: make(chan struct{})}
	cmd.Env = append(os.Environ(), "ACKBENCH_CHILD=1") // makes a test binary run main instead of its tests
	cmd.Stderr = &c.stderr
	failOnError(cmd.Start())
	h.goroutines.Go(func() {
		defer close(c.exited)
		c.err = cmd.Wait()
	})
	return c
}

func (c *childProcess) requireRunning() {
	if isClosed(c.exited) {
		c.waitForSuccessfulExit()
		failOnError(errors.New("a child process exited early"))
	}
}

// kill sends SIGKILL and waits for the process to exit.
func (c *childProcess) kill() {
	c.requireRunning()
	failOnError(c.cmd.Process.Kill())
	<-c.exited
}

func (c *childProcess) suspendProcess() { failOnError(c.processHandle().Suspend()) }

// resumeProcess resumes a suspended child and closes resumePipe, which unblocks it.
func (c *childProcess) resumeProcess() {
	failOnError(c.processHandle().Resume())
	failOnError(c.resumePipe.Close())
}

func (c *childProcess) processHandle() *process.Process {
	return &process.Process{Pid: int32(c.cmd.Process.Pid)}
}

func (c *childProcess) waitForSuccessfulExit() {
	c.waitUntil("a child process to finish", func() bool { return isClosed(c.exited) })
	if c.err != nil {
		failOnError(fmt.Errorf("a child process failed (%w): %s", c.err, strings.TrimSpace(c.stderr.String())))
	}
}

// RunChild runs the producer or consumer that configJSON, a childConfig, describes. A client that
// blocks continues when resumePipe reaches EOF.
func RunChild(ctx context.Context, configJSON string, resumePipe io.Reader) error {
	var config childConfig
	if err := json.Unmarshal([]byte(configJSON), &config); err != nil || (config.Producer == nil) == (config.Consumer == nil) {
		return errors.New("--" + ChildFlag + " is only for the processes that ackbench prove starts itself")
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	return catchFatal(func() {
		h := &harness{Cluster: must(fault.Connect(config.Bootstrap...)), ctx: ctx}
		defer h.Close()
		waitForResume := func() { must(io.ReadAll(resumePipe)) }
		if config.Producer != nil {
			config.Producer.runProducer(h, waitForResume)
		} else {
			config.Consumer.runConsumer(h, waitForResume)
		}
	})
}
