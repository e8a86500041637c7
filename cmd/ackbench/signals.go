package main

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	// duplicateInterruptWindow is the time after the first SIGINT in which another is a duplicate:
	// timeout(1), for one, signals both its child and the process group.
	duplicateInterruptWindow = 250 * time.Millisecond
	// interruptNoticeDelay is how long a command may take to exit after a signal before a notice explains the delay.
	interruptNoticeDelay = time.Second
	// forcedExitTimeout bounds beforeForcedExit, whose write to stderr may block.
	forcedExitTimeout = 2 * time.Second
)

// beforeForcedExit, if set, is called when a second Ctrl-C ends the process, which skips deferred calls.
var beforeForcedExit atomic.Pointer[func()]

// handleSignals returns a context that the first terminating signal cancels. Later signals are discarded,
// so that fault recovery and cleanup finish; only a second SIGINT exits at once.
func handleSignals(c console) context.Context {
	// A write to a closed pipe now returns EPIPE. Unlike signal.Ignore, this is not inherited by child processes.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	// Notify would undo nohup.
	signals := slices.DeleteFunc(listTerminatingSignals(), func(s os.Signal) bool { return s == syscall.SIGHUP && signal.Ignored(s) })
	ctx, _ := signal.NotifyContext(context.Background(), signals...) // stopping would restore the default actions
	context.AfterFunc(ctx, func() {
		time.Sleep(interruptNoticeDelay)
		c.printAboveProgress("Interrupted; undoing any fault and cleaning up. A second Ctrl-C exits without waiting.")
	})

	interrupts := make(chan os.Signal, 1)
	signal.Notify(interrupts, os.Interrupt)
	go func() {
		<-interrupts
		for first := time.Now(); time.Since(first) < duplicateInterruptWindow; {
			<-interrupts
		}
		time.AfterFunc(forcedExitTimeout, func() { os.Exit(exitInterrupted) })
		if hook := beforeForcedExit.Load(); hook != nil {
			(*hook)()
		}
		os.Exit(exitInterrupted)
	}()
	return ctx
}
