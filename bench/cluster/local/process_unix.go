//go:build unix

package local

import (
	"errors"
	"os"
	"os/exec"
	"sync"
	"syscall"
)

// watchdogScript waits for EOF on stdin, which occurs when this process exits for any reason, and then kills its
// process group. Unlike Linux's PR_SET_PDEATHSIG, this works on every Unix and does not depend on a thread staying
// alive. It ignores the SIGHUP that the kernel sends to an orphaned process group with a stopped member.
const watchdogScript = `trap '' HUP INT TERM; read -r _; kill -s KILL 0`

// getChildAttributes starts the watchdog once and returns the attributes that put a child in its process group, which
// does not receive the terminal's signals.
var getChildAttributes = sync.OnceValues(func() (syscall.SysProcAttr, error) {
	cmd := exec.Command("/bin/sh", "-c", watchdogScript)
	cmd.Dir = "/"
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := cmd.StdinPipe(); err != nil {
		return syscall.SysProcAttr{}, err
	}
	if err := cmd.Start(); err != nil {
		return syscall.SysProcAttr{}, err
	}
	go func() { _ = cmd.Wait() }() // also keeps the stdin pipe reachable; garbage collection would close it
	return syscall.SysProcAttr{Setpgid: true, Pgid: cmd.Process.Pid}, nil
})

// CanStopCleanly reports whether Node.Stop works on this system.
const CanStopCleanly = true

// terminateProcess sends SIGTERM, and SIGCONT in case p is paused.
func terminateProcess(p *os.Process) error {
	return errors.Join(p.Signal(syscall.SIGTERM), p.Signal(syscall.SIGCONT))
}
