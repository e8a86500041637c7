//go:build !linux && !darwin

package kafka

// LimitUnsentBytes does nothing, because this system lacks TCP_NOTSENT_LOWAT.
func (*Conn) LimitUnsentBytes(int) {}
