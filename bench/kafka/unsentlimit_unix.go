//go:build linux || darwin

package kafka

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// LimitUnsentBytes makes a write block while about size bytes wait in the socket for the broker to accept them. Unlike
// a small send buffer, this does not limit the bytes in transit on a long path. A failure leaves the socket unchanged.
func (c *Conn) LimitUnsentBytes(size int) {
	if tcp, isSocket := c.tcp.(syscall.Conn); isSocket {
		if socket, err := tcp.SyscallConn(); err == nil {
			_ = socket.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, size) })
		}
	}
}
