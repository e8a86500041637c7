//go:build unix

package kafka

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestDialReportsDescriptorLimit(t *testing.T) {
	const childVariable = "ACKBENCH_TEST_DESCRIPTOR_LIMIT"
	if os.Getenv(childVariable) == "" { // the limit applies to the whole process, and so to other tests
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$", "-test.timeout=1m")
		child.Env = append(os.Environ(), childVariable+"=1")
		if output, err := child.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return
	}
	address := reserveClosedPort(t)
	var limit syscall.Rlimit
	if err := errors.Join(syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit), syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Max: limit.Max})); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit) }()

	dialer := must(NewDialer([]string{address}, Properties{}))
	_, err := dialer.Dial(t.Context(), address)
	requireErrorContains(t, err, "file descriptor limit")
	if !IsPermanent(err) || ExplainDescriptorLimit(err).Error() != err.Error() {
		t.Errorf("got %v, expected a permanent error that is explained once", err)
	}
	requireErrorContains(t, dialer.checkDescriptorLimit(&net.DNSError{}), "ulimit -n")

	dialer = must(NewDialer([]string{address}, Properties{}))
	ctx, cancel := context.WithCancelCause(t.Context())
	defer dialer.OnDescriptorLimit(cancel)()
	consumer := must(kgo.NewClient(append(dialer.WithSocketBuffers(SocketBuffers{}).ClientOptions(), kgo.ConsumeTopics("t"))...))
	defer consumer.Close()
	<-ctx.Done()
	requireErrorContains(t, context.Cause(ctx), "ulimit -n")
}

func TestExplainDescriptorLimit(t *testing.T) {
	for errno, expected := range map[syscall.Errno]string{syscall.EMFILE: "ulimit -n", syscall.ENFILE: "fs.file-max"} {
		requireErrorContains(t, ExplainDescriptorLimit(fmt.Errorf("saving: %w", &fs.PathError{Op: "open", Path: "run.json", Err: errno})), expected)
	}
	if err := ExplainDescriptorLimit(fs.ErrNotExist); err.Error() != fs.ErrNotExist.Error() {
		t.Errorf("got %v, expected the error unchanged", err)
	}
}

func TestRefusedAdvertisedAddressSuggestsBrokerIsDownFirst(t *testing.T) {
	address := reserveClosedPort(t)
	_, err := must(NewDialer([]string{address}, Properties{})).Dial(t.Context(), address)
	step, _ := errors.AsType[*StepError](err)
	message := explainAdvertisedFailure(7, step).Error()
	if before, _, found := strings.Cut(message, "advertised.listeners"); !found || !strings.Contains(before, "broker 7 may be down") {
		t.Errorf("got %q", message)
	}
}
