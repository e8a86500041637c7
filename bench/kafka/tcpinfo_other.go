//go:build !linux

package kafka

import "time"

// MinRoundTrip returns 0, because only Linux reports the minimum TCP round-trip time.
func (*Conn) MinRoundTrip() time.Duration { return 0 }
