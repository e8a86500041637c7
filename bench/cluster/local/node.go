package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/shirou/gopsutil/v4/process"
)

const controllerID = 0

// The entries of a node's directory.
const (
	settingsFile      = "server.properties"
	log4jSettingsFile = "log4j.properties"
	outputFile        = "server.log"
	logDirName        = "data"
)

// Node is one Kafka server. It keeps its id, addresses and data across restarts.
type Node struct {
	cluster           *Cluster
	id                int32
	endpoints         []endpoint // endpoints[0] is a broker's plaintext listener
	controllerAddress string
	metricsAddress    string // empty without a metrics agent

	mu      sync.Mutex
	process *serverProcess // the most recent, which may have exited
	closed  bool
}

type endpoint struct {
	Listener
	bound, advertised string
}

// serverProcess is one JVM process of a node. Each restart creates a new one.
type serverProcess struct {
	osProcess    *os.Process
	output       tailBuffer
	hasServed    atomic.Bool
	exitExpected atomic.Bool // set by Stop, Kill and LimitFileSize
	exited       chan struct{}
	exitState    *os.ProcessState // set before exited is closed
}

func (p *serverProcess) isRunning() bool {
	if p == nil {
		return false
	}
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// ID returns the broker's id.
func (n *Node) ID() int32 { return n.id }

// Address returns the plaintext address that the broker advertises.
func (n *Node) Address() string { return n.endpoints[0].advertised }

// LogDir returns the broker's log.dirs, the directory of its partitions.
func (n *Node) LogDir() string { return n.path(logDirName) }

// IsRunning reports whether the broker's process is alive, even if paused.
func (n *Node) IsRunning() bool { return n.currentProcess().isRunning() }

// PID returns the id of the broker's process, or 0 if it is not running.
func (n *Node) PID() int {
	if p := n.currentProcess(); p.isRunning() {
		return p.osProcess.Pid
	}
	return 0
}

// Start starts the broker unless it is running, and waits until it serves requests. Its replicas may not be in sync
// yet.
func (n *Node) Start(ctx context.Context) error {
	if err := n.startProcess(buildServerArgs(n)); err != nil {
		return err
	}
	return n.waitUntilServing(ctx, []*Node{n}, func() error {
		if n.IsRunning() {
			return nil
		}
		if err := n.checkUnexpectedExit(); err != nil {
			return err
		}
		return fmt.Errorf("%s was stopped while it was starting", n.name())
	})
}

// Stop performs a controlled shutdown, which first moves the broker's partition leaderships. If ctx ends first, it
// kills the broker.
func (n *Node) Stop(ctx context.Context) error {
	p := n.currentProcess()
	if !p.isRunning() {
		return nil
	}
	p.exitExpected.Store(true)
	if err := terminateProcess(p.osProcess); err != nil && !errors.Is(err, os.ErrProcessDone) {
		p.exitExpected.Store(false)
		return fmt.Errorf("cannot shut %s down cleanly: %w", n.name(), err)
	}
	select {
	case <-p.exited:
		return nil
	case <-ctx.Done():
		n.Kill()
		return fmt.Errorf("%s was killed before it had shut down: %w", n.name(), ctx.Err())
	}
}

// Kill kills the broker's process and waits until it has exited.
func (n *Node) Kill() {
	if p := n.currentProcess(); p.isRunning() {
		p.exitExpected.Store(true)
		_ = p.osProcess.Kill() // fails only if the child has already exited
		<-p.exited
	}
}

// Pause suspends the broker's process. Its sockets stay open.
func (n *Node) Pause() error { return n.controlProcess("pause", (*process.Process).Suspend) }

// Resume continues a paused broker.
func (n *Node) Resume() error { return n.controlProcess("resume", (*process.Process).Resume) }

// LimitFileSize sets RLIMIT_FSIZE on the broker's process, so that until a restart, writes beyond that file size fail
// as on a full disk. Kafka halts on such a failure, so Cluster.Err does not report that exit.
func (n *Node) LimitFileSize(bytes uint64) error {
	p := n.currentProcess()
	if !p.isRunning() {
		return fmt.Errorf("cannot limit the file size of %s: it is not running", n.name())
	}
	p.exitExpected.Store(true)
	if err := limitFileSize(p.osProcess.Pid, bytes); err != nil {
		p.exitExpected.Store(false)
		return fmt.Errorf("cannot limit the file size of %s: %w", n.name(), err)
	}
	return nil
}

func (n *Node) controlProcess(verb string, action func(*process.Process) error) error {
	pid := n.PID()
	if pid == 0 {
		return fmt.Errorf("cannot %s %s: it is not running", verb, n.name())
	}
	if err := action(&process.Process{Pid: int32(pid)}); err != nil {
		return fmt.Errorf("this system cannot %s the process of %s: %w", verb, n.name(), err)
	}
	return nil
}

// startProcess runs Java with args as the node's process, unless one is running.
func (n *Node) startProcess(args []string) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.closed {
		return fmt.Errorf("cannot start %s: the cluster is closed", n.name())
	}
	if n.process.isRunning() {
		return nil
	}
	cmd, err := n.cluster.installation.newJavaCommand(context.Background(), args)
	if err != nil {
		return err
	}
	log, err := os.OpenFile(n.path(outputFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	p := &serverProcess{output: tailBuffer{logFile: log}, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &p.output, &p.output
	if err := cmd.Start(); err != nil {
		return errors.Join(fmt.Errorf("starting %s: %w", n.name(), err), log.Close())
	}
	p.osProcess, n.process = cmd.Process, p
	go p.waitForExit(cmd, log)
	return nil
}

func (p *serverProcess) waitForExit(cmd *exec.Cmd, log io.Closer) {
	_ = cmd.Wait() // ProcessState has the same information
	p.exitState = cmd.ProcessState
	_ = log.Close()
	close(p.exited)
}

// close kills the node and prevents restarts.
func (n *Node) close() {
	n.mu.Lock()
	n.closed = true
	n.mu.Unlock()
	n.Kill()
}

// checkUnexpectedExit returns an error with the cause if the process exited unexpectedly, and otherwise nil.
func (n *Node) checkUnexpectedExit() error {
	p := n.currentProcess()
	if p == nil || p.isRunning() || p.exitExpected.Load() {
		return nil
	}
	return n.newFailureError(fmt.Sprintf("stopped (%v)", p.exitState))
}

func (n *Node) currentProcess() *serverProcess {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.process
}

func (n *Node) name() string {
	if n.id == controllerID {
		return "the local controller"
	}
	return fmt.Sprintf("local broker %d", n.id)
}

func (n *Node) path(names ...string) string {
	return filepath.Join(n.cluster.dataDir.path, fmt.Sprintf("node-%d", n.id), filepath.Join(names...))
}
