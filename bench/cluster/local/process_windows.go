package local

import (
	"errors"
	"os"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// getChildAttributes assigns this process to a job object, which its children inherit. Windows kills the job when its
// only handle closes, which occurs when this process exits for any reason. The returned attributes prevent a child from
// receiving Ctrl-C.
var getChildAttributes = sync.OnceValues(func() (syscall.SysProcAttr, error) {
	attributes := syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP}
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return attributes, err
	}
	if _, err := windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&killOnClose)), uint32(unsafe.Sizeof(killOnClose))); err != nil {
		return attributes, err
	}
	return attributes, windows.AssignProcessToJobObject(job, windows.CurrentProcess())
})

// killOnClose is not a local variable because its address is passed as a uintptr, and a goroutine stack may move.
var killOnClose = windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION{
	BasicLimitInformation: windows.JOBOBJECT_BASIC_LIMIT_INFORMATION{LimitFlags: windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE},
}

// CanStopCleanly reports whether Node.Stop works on this system.
const CanStopCleanly = false

func terminateProcess(*os.Process) error {
	return errors.New("Windows has no such signal; run this under WSL")
}
