//go:build !linux

package local

import "errors"

// CanLimitFileSize reports whether Node.LimitFileSize works on this system.
const CanLimitFileSize = false

func limitFileSize(int, uint64) error {
	return errors.New("only Linux can set the resource limits of a running process")
}
