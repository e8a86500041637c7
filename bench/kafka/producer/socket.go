package producer

import (
	"bufio"
	"io"
	"net"
)

// A socket reads and writes one connection with the least CPU cost. One goroutine may read while another writes.
type socket interface {
	io.Reader
	// write sends buffers, which total size bytes, and consumes the slice.
	write(buffers *net.Buffers, size int) error
}

func newSocket(conn net.Conn) socket {
	if tcp, isTCP := conn.(*net.TCPConn); isTCP {
		return newTCPSocket(vectoredSocket{tcp})
	}
	return bufferedSocket{conn, bufio.NewWriterSize(conn, 32<<10)}
}

// vectoredSocket writes all buffers with one writev call, without copying.
type vectoredSocket struct{ *net.TCPConn }

func (s vectoredSocket) write(buffers *net.Buffers, _ int) error {
	_, err := buffers.WriteTo(s.TCPConn)
	return err
}

// bufferedSocket concatenates the buffers, because each would otherwise be a separate TLS record.
type bufferedSocket struct {
	io.Reader
	out *bufio.Writer
}

func (s bufferedSocket) write(buffers *net.Buffers, _ int) error {
	_, _ = buffers.WriteTo(s.out) // Flush returns the same error
	return s.out.Flush()
}
