package fault

import (
	"context"
	"io"
	"os/exec"
	"syscall"
)

// newShellCommand returns a command that runs in its own process group, so that Ctrl-C cannot interrupt
// --heal-command. It sets CmdLine directly, because cmd.exe does not parse Go's argument quoting.
func newShellCommand(ctx context.Context, commandLine string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "cmd.exe")
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /S /C "` + commandLine + `"`, CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
	return cmd
}

// relayOutput returns destination: Windows has no SIGPIPE, so a failed write does not end a command.
func relayOutput(destination io.Writer) (pipe io.Writer, closePipe func()) {
	return destination, func() {}
}
