package main

import (
	"os"
	"syscall"
)

// listTerminatingSignals returns Ctrl-C, and SIGTERM, which stands for a closed console, a logoff or a shutdown.
func listTerminatingSignals() []os.Signal { return []os.Signal{os.Interrupt, syscall.SIGTERM} }
