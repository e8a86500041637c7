package check

import (
	"net"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"ackbench/bench/kafka"
)

// misadvertisedListener is a listener whose Addr is not the address that it listens on.
type misadvertisedListener struct {
	net.Listener
	address net.Addr
}

func (m misadvertisedListener) Addr() net.Addr { return m.address }

func TestCheckNamesAnUnreachableAdvertisedAddress(t *testing.T) {
	var sockets [2]net.Listener
	for i := range sockets {
		socket, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		sockets[i] = socket
	}
	bound, closed := sockets[0], sockets[1]
	closed.Close()
	cluster := kfake.MustCluster(kfake.NumBrokers(1), kfake.ListenFn(func(string, string) (net.Listener, error) {
		return misadvertisedListener{bound, closed.Addr()}, nil
	}))
	defer cluster.Close()
	dialer, err := kafka.NewDialer([]string{bound.Addr().String()}, kafka.Properties{})
	if err != nil {
		t.Fatal(err)
	}

	var findings []Finding
	if err := Run(t.Context(), Config{Dialer: dialer, OnFinding: func(f Finding) { findings = append(findings, f) }}); err != nil {
		t.Fatal(err)
	}
	last := findings[len(findings)-1]
	if len(findings) != 4 || last.Grade != Failed || !strings.Contains(last.Detail, "advertised.listeners") || !strings.Contains(last.Detail, closed.Addr().String()) {
		t.Errorf("expected three steps passed and the address named, got %+v", findings)
	}
}
