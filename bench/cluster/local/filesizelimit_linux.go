package local

import "golang.org/x/sys/unix"

// CanLimitFileSize reports whether Node.LimitFileSize works on this system.
const CanLimitFileSize = true

func limitFileSize(pid int, bytes uint64) error {
	return unix.Prlimit(pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: bytes}, nil)
}
