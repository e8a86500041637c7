package producer

import (
	"io"
	"net"
	"os"
	"syscall"
	"unsafe"
)

const (
	// maxRawWriteSize limits writes with RawSyscall, during which the Go scheduler cannot use the thread's core.
	maxRawWriteSize = 128 << 10
	// maxIovecs is IOV_MAX.
	maxIovecs = 1024
)

// rawSocket uses RawSyscall, which bypasses the Go scheduler, for short system calls. They cannot block, and Syscall
// would wake the runtime's sysmon thread, which costs as much as the call itself.
type rawSocket struct {
	vectoredSocket
	raw syscall.RawConn

	// The closures are created once and keep their arguments and results in these fields, so that a call does not
	// allocate.
	readCall, writeCall     func(fd uintptr) (done bool)
	readBuffer              []byte
	iovecs                  []syscall.Iovec
	readResult, writeResult syscallResult
}

type syscallResult struct {
	bytes uintptr
	errno syscall.Errno
}

func newTCPSocket(v vectoredSocket) socket {
	s := &rawSocket{vectoredSocket: v}
	s.raw, _ = v.SyscallConn() // fails only for a connection that was never opened
	s.readCall = func(fd uintptr) bool {
		s.readResult.bytes, _, s.readResult.errno = syscall.RawSyscall(syscall.SYS_READ, fd, uintptr(unsafe.Pointer(&s.readBuffer[0])), uintptr(len(s.readBuffer)))
		return s.readResult.errno != syscall.EAGAIN
	}
	s.writeCall = func(fd uintptr) bool {
		s.writeResult.bytes, _, s.writeResult.errno = syscall.RawSyscall(syscall.SYS_WRITEV, fd, uintptr(unsafe.Pointer(&s.iovecs[0])), uintptr(len(s.iovecs)))
		return s.writeResult.errno != syscall.EAGAIN
	}
	return s
}

func (s *rawSocket) Read(buffer []byte) (int, error) {
	s.readBuffer = buffer
	switch err := s.raw.Read(s.readCall); {
	case err != nil:
		return 0, err
	case s.readResult.errno != 0:
		return 0, os.NewSyscallError("read", s.readResult.errno)
	case s.readResult.bytes == 0:
		return 0, io.EOF
	}
	return int(s.readResult.bytes), nil
}

func (s *rawSocket) write(buffers *net.Buffers, size int) error {
	if size > maxRawWriteSize || len(*buffers) > maxIovecs {
		return s.vectoredSocket.write(buffers, size)
	}
	s.iovecs = s.iovecs[:0]
	for _, buffer := range *buffers {
		iovec := syscall.Iovec{Base: unsafe.SliceData(buffer)}
		iovec.SetLen(len(buffer))
		s.iovecs = append(s.iovecs, iovec)
	}
	switch err := s.raw.Write(s.writeCall); {
	case err != nil:
		return err
	case s.writeResult.errno != 0:
		return os.NewSyscallError("writev", s.writeResult.errno)
	case int(s.writeResult.bytes) == size:
		return nil
	}
	// The send buffer is full. Reading from buffers discards the bytes that were already written.
	_, _ = io.CopyN(io.Discard, buffers, int64(s.writeResult.bytes))
	return s.vectoredSocket.write(buffers, size)
}
