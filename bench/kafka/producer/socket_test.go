package producer

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"testing"
)

func TestSocketPartialWritesLoseNoBytes(t *testing.T) {
	for name, wrap := range map[string]func(net.Conn) net.Conn{
		"TCPConn": func(c net.Conn) net.Conn { return c },
		"wrapped": func(c net.Conn) net.Conn { return struct{ net.Conn }{c} },
	} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		client, dialErr := net.Dial("tcp", listener.Addr().String())
		server, acceptErr := listener.Accept()
		if err := errors.Join(dialErr, acceptErr, listener.Close(), client.(*net.TCPConn).SetWriteBuffer(40<<10)); err != nil {
			t.Fatal(err)
		}
		source := rand.NewChaCha8([32]byte{})
		random, sent := rand.New(source), make([]byte, 8<<20)
		_, _ = source.Read(sent)
		go func() {
			defer client.Close()
			out := newSocket(wrap(client))
			for rest := sent; len(rest) > 0; {
				var buffers net.Buffers
				before, maxBufferSize := len(rest), 1<<random.IntN(9)
				for range random.IntN(1500) + 1 {
					size := min(random.IntN(maxBufferSize+1), len(rest))
					buffers, rest = append(buffers, rest[:size]), rest[size:]
				}
				if err := out.write(&buffers, before-len(rest)); err != nil {
					t.Error(err)
					return
				}
			}
		}()
		if received, err := io.ReadAll(newSocket(wrap(server))); errors.Join(err, server.Close()) != nil || !bytes.Equal(received, sent) {
			t.Errorf("%s: received %d of %d bytes, or their contents differ; error: %v", name, len(received), len(sent), err)
		}
	}
}
