//go:build unix

package fault

import (
	"context"
	"io"
	"os/exec"
	"syscall"
	"time"
)

// newShellCommand returns a command that runs in its own session, so that Ctrl-C cannot interrupt --heal-command.
// When ctx is done, the command's whole process group is killed.
func newShellCommand(ctx context.Context, commandLine string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", commandLine)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}

// relayFlushTimeout bounds the wait for a relay's end of input, which a background process may delay indefinitely.
const relayFlushTimeout = 200 * time.Millisecond

// relayOutput returns a pipe to destination that stays writable after destination is closed, so that a command
// does not fail with SIGPIPE or EIO. The relay is a process, because a command and its background processes may
// outlive this one. If it cannot start, the command writes to destination directly, so that recovery still runs.
func relayOutput(destination io.Writer) (pipe io.Writer, closePipe func()) {
	relay := newShellCommand(context.Background(), "cat || cat >/dev/null")
	relay.Stdout = destination
	input, err := relay.StdinPipe()
	if err != nil || relay.Start() != nil {
		return destination, func() {}
	}
	return input, func() {
		_ = input.Close()
		flushed, cancel := context.WithTimeout(context.Background(), relayFlushTimeout)
		go func() {
			defer cancel()
			_ = relay.Wait()
		}()
		<-flushed.Done()
	}
}
