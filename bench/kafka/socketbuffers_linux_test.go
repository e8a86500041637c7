package kafka

import (
	"context"
	"math"
	"net"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func readSocketBuffers(t *testing.T, conn net.Conn) (b SocketBuffers) {
	t.Helper()
	defer conn.Close()
	requireNoError(t, must(conn.(*net.TCPConn).SyscallConn()).Control(func(fd uintptr) {
		// Linux reports twice the requested size, to allow for its overhead.
		b.Send = must(syscall.GetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_SNDBUF)) / 2
		b.Receive = must(syscall.GetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_RCVBUF)) / 2
	}))
	return b
}

func TestBufferSizesAreAppliedToSockets(t *testing.T) {
	brokers := startFakeCluster(t).ListenAddrs()
	expected := SocketBuffers{Send: 12_000, Receive: 34_000}
	defaultDialer := must(NewDialer(brokers, Properties{}))
	dialer := defaultDialer.WithSocketBuffers(expected)

	if got := readSocketBuffers(t, must(dialer.DialAny(t.Context())).Socket()); got != expected {
		t.Errorf("a producer's socket has %+v", got)
	}
	consumer := must(kgo.NewClient(dialer.ClientOptions()...))
	defer consumer.Close()
	dial := consumer.OptValue(kgo.Dialer).(func(context.Context, string, string) (net.Conn, error))
	if got := readSocketBuffers(t, must(dial(t.Context(), "tcp", brokers[0]))); got != expected {
		t.Errorf("a consumer's socket has %+v", got)
	}
	if got := readSocketBuffers(t, must(defaultDialer.DialAny(t.Context())).Socket()); got.Send <= expected.Send || got.Receive <= expected.Receive {
		t.Errorf("a socket with default buffer sizes has %+v", got)
	}
	if capped := (SocketBuffers{Send: math.MaxInt32, Receive: expected.Receive}).DescribeCappedSizes(); len(capped) != 1 || !strings.Contains(capped[0], "net.core.wmem_max") {
		t.Errorf("capped: %q", capped)
	}
}
