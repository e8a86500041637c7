//go:build unix

package main

import (
	"os"

	"golang.org/x/sys/unix"
)

// listTerminatingSignals returns the catchable signals that end a Go process by default, except SIGPIPE.
// The signals of program errors, such as SIGSEGV, reach signal.Notify only when another process sends them.
func listTerminatingSignals() (signals []os.Signal) {
	for _, name := range []string{
		"SIGHUP", "SIGINT", "SIGTERM", "SIGQUIT", "SIGABRT", "SIGILL", "SIGTRAP", "SIGSTKFLT", "SIGEMT", "SIGSYS", "SIGBUS", "SIGFPE", "SIGSEGV",
	} {
		if number := unix.SignalNum(name); number != 0 { // 0 if this system has no such signal
			signals = append(signals, number)
		}
	}
	return signals
}
