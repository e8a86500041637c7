package kafka

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
)

// SocketBuffers are SO_SNDBUF and SO_RCVBUF in bytes. 0 leaves a buffer to the operating system's auto-tuning.
type SocketBuffers struct{ Send, Receive int }

// WithSocketBuffers returns a copy of d whose sockets use the sizes in b.
func (d *Dialer) WithSocketBuffers(b SocketBuffers) *Dialer {
	dialer := *d
	dialer.buffers = b
	return &dialer
}

// applyToSocket is a net.Dialer.Control function. It runs before connect, when TCP negotiates the window scale.
func (b SocketBuffers) applyToSocket(_, _ string, socket syscall.RawConn) (err error) {
	for option, size := range map[int]int{syscall.SO_SNDBUF: b.Send, syscall.SO_RCVBUF: b.Receive} {
		if size == 0 {
			continue
		}
		if controlErr := socket.Control(func(fd uintptr) { err = setSocketOption(syscall.SetsockoptInt, fd, option, size) }); controlErr != nil {
			return controlErr
		} else if err != nil {
			return fmt.Errorf("this system rejects a socket buffer of %d bytes", size)
		}
	}
	return nil
}

// setSocketOption is generic because a socket is an int on Unix and a Handle on Windows.
func setSocketOption[Socket ~int | ~uintptr](set func(Socket, int, int, int) error, fd uintptr, option, value int) error {
	return set(Socket(fd), syscall.SOL_SOCKET, option, value)
}

// DescribeCappedSizes returns a warning for each size above net.core.wmem_max or rmem_max, which Linux caps without an
// error.
func (b SocketBuffers) DescribeCappedSizes() (capped []string) {
	for _, c := range []struct {
		key, limit string
		size       int
	}{{"send.buffer.bytes", "wmem_max", b.Send}, {"receive.buffer.bytes", "rmem_max", b.Receive}} {
		text, _ := os.ReadFile("/proc/sys/net/core/" + c.limit) // other systems have no such file
		if maxBytes, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil && c.size > maxBytes {
			capped = append(capped, fmt.Sprintf("%s=%d is not honoured: this machine's net.core.%s caps it at %d", c.key, c.size, c.limit, maxBytes))
		}
	}
	return capped
}
