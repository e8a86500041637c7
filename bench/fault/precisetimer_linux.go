package fault

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// preciseTimer sleeps on a timerfd. An idle Go runtime rounds its own timers up to a millisecond on Linux, which would
// double a round-trip time of 1 ms.
type preciseTimer struct {
	descriptor int
	file       *os.File
}

func (t *preciseTimer) sleep(duration time.Duration) (err error) {
	if duration <= 0 {
		return nil
	}
	if t.file == nil {
		if t.descriptor, err = unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC); err != nil {
			return err
		}
		t.file = os.NewFile(uintptr(t.descriptor), "timerfd")
	}
	if err := unix.TimerfdSettime(t.descriptor, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(int64(duration))}, nil); err != nil {
		return err
	}
	var expirationCount [8]byte
	_, err = t.file.Read(expirationCount[:])
	return err
}

func (t *preciseTimer) close() { _ = t.file.Close() } // a nil file only returns an error
