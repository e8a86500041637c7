package bench

import (
	"math"
	"os"
	"runtime"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/mem"
	"github.com/shirou/gopsutil/v4/process"

	"ackbench/bench/result"
)

// DescribeMachine describes the machine that the program runs on.
func DescribeMachine() result.Machine {
	m := result.Machine{OS: runtime.GOOS, Arch: runtime.GOARCH, Cores: runtime.NumCPU(), Go: runtime.Version()}
	if processors, err := cpu.Info(); err == nil && len(processors) > 0 {
		m.CPU = processors[0].ModelName
	}
	if memory, err := mem.VirtualMemory(); err == nil {
		m.MemoryBytes = memory.Total
	}
	return m
}

// getMemoryLimit returns the machine's memory or the process's remaining address space, whichever is less.
// A limit that the operating system does not report does not apply.
func getMemoryLimit() uint64 {
	limit := uint64(math.MaxUint64)
	if memory, err := mem.VirtualMemory(); err == nil {
		limit = memory.Total
	}
	resources, _ := (&process.Process{Pid: int32(os.Getpid())}).RlimitUsage(true)
	for _, resource := range resources {
		if resource.Resource == process.RLIMIT_AS {
			limit = min(limit, resource.Soft-min(resource.Used, resource.Soft))
		}
	}
	return limit
}
