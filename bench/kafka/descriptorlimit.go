package kafka

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"syscall"
)

// descriptorLimitError is a failure to open a socket or a file because no file descriptor is free. It is not a
// StepError, because neither the address nor the broker is the cause.
type descriptorLimitError struct{ cause error }

func (e descriptorLimitError) Error() string {
	if errors.Is(e.cause, syscall.ENFILE) {
		return fmt.Sprintf("this machine has reached its file descriptor limit (%v): raise it (fs.file-max on Linux), or lower --producers, --groups or --members", e.cause)
	}
	return fmt.Sprintf("this process has reached its file descriptor limit (%v): raise it with ulimit -n, or lower --producers, --groups or --members, "+
		"as each producer and consumer connects to every broker", e.cause)
}

func (e descriptorLimitError) Unwrap() error { return e.cause }

func isDescriptorLimit(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}

// ExplainDescriptorLimit names the limit and how to raise it if err is caused by EMFILE or ENFILE. It returns any other err unchanged.
func ExplainDescriptorLimit(err error) error {
	if _, isExplained := errors.AsType[descriptorLimitError](err); isExplained || !isDescriptorLimit(err) {
		return err
	}
	return descriptorLimitError{err}
}

// OnDescriptorLimit calls notify once a dial has failed for lack of a file descriptor, until stop is called.
// franz-go retries such a dial without reporting it, so a trial would otherwise run with connections missing.
func (d *Dialer) OnDescriptorLimit(notify func(error)) (stop func() bool) {
	return context.AfterFunc(d.descriptorLimit, func() { notify(context.Cause(d.descriptorLimit)) })
}

// checkDescriptorLimit returns a descriptorLimitError if that limit caused dialErr, and otherwise nil.
func (d *Dialer) checkDescriptorLimit(dialErr error) error {
	if _, isLookup := errors.AsType[*net.DNSError](dialErr); isLookup {
		// A DNSError does not wrap the errno, so test whether a descriptor is free.
		var file *os.File
		if file, dialErr = os.Open(os.DevNull); dialErr == nil {
			_ = file.Close()
		}
	}
	if !isDescriptorLimit(dialErr) {
		return nil
	}
	err := descriptorLimitError{dialErr}
	d.reportDescriptorLimit(err)
	return err
}
