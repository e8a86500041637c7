package kafka

import (
	"net"
	"time"

	"golang.org/x/sys/unix"
)

// MinRoundTrip returns the kernel's minimum TCP round-trip time, or 0 if it is unknown. The smoothed time would
// include the broker's processing, because the response carries the ACK of the request.
func (c *Conn) MinRoundTrip() (roundTrip time.Duration) {
	raw, _ := c.tcp.(*net.TCPConn).SyscallConn() // fails only for a connection that was never opened
	_ = raw.Control(func(fd uintptr) {
		if info, err := unix.GetsockoptTCPInfo(int(fd), unix.IPPROTO_TCP, unix.TCP_INFO); err == nil {
			roundTrip = time.Duration(info.Min_rtt) * time.Microsecond
		}
	})
	return roundTrip
}
