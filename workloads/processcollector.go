package workloads

import (
	"context"
	"os"
	"runtime"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/process"

	"ackbench/bench/result"
	"ackbench/bench/wait"
)

// processCollector measures ackbench's own CPU time and memory. They include any other stream that runs meanwhile.
type processCollector struct {
	process *process.Process
	usage   result.Generator
	elapsed time.Duration

	startedAt       time.Time
	startCPUSeconds float64
	// machineTimes is the CPU time of all processes in the slices so far, and startMachineTimes that at Start.
	machineTimes, startMachineTimes machineTimes
	stopSampling                    func()
}

func newProcessCollector(*StreamConfig) Collector {
	return &processCollector{process: &process.Process{Pid: int32(os.Getpid())}}
}

func (c *processCollector) Start(ctx context.Context) {
	c.startCPUSeconds, c.startedAt = c.readCPUSeconds(), time.Now()
	c.startMachineTimes = readMachineTimes()
	c.stopSampling = startTasks(ctx, func(ctx context.Context) {
		for wait.Sleep(ctx, time.Second) == nil {
			c.sampleMemory()
		}
	})
}

func (c *processCollector) Stop(trial *result.Trial) {
	c.stopSampling()
	c.sampleMemory()
	c.usage.CPUSeconds += c.readCPUSeconds() - c.startCPUSeconds
	c.elapsed += time.Since(c.startedAt)
	c.machineTimes, c.startedAt = c.machineTimes.addIncrease(c.startMachineTimes), time.Time{}
	c.addFigures(trial)
	trial.Generator.ResidentBytes = c.usage.ResidentBytes
}

func (c *processCollector) addFigures(trial *result.Trial) {
	usage, elapsed := result.Generator{CPUSeconds: c.usage.CPUSeconds}, c.elapsed
	machine := c.machineTimes
	if isRunning := !c.startedAt.IsZero(); isRunning {
		machine = machine.addIncrease(c.startMachineTimes)
		usage.CPUSeconds, elapsed = usage.CPUSeconds+c.readCPUSeconds()-c.startCPUSeconds, elapsed+time.Since(c.startedAt)
	}
	usage.CoresAvailable = runtime.GOMAXPROCS(0)
	usage.Cores = min(usage.CPUSeconds/elapsed.Seconds(), float64(usage.CoresAvailable))
	if machine.busy > 0 {
		usage.MachineUtilization = machine.busy / (machine.busy + max(machine.idle, 0))
	}
	trial.Generator = usage
}

func (c *processCollector) sampleMemory() {
	if memory, err := c.process.MemoryInfo(); err == nil {
		c.usage.ResidentBytes = max(c.usage.ResidentBytes, memory.RSS)
	}
}

// readCPUSeconds returns 0 if the operating system does not report CPU time.
func (c *processCollector) readCPUSeconds() float64 {
	times, err := c.process.Times()
	if err != nil {
		return 0
	}
	return times.User + times.System
}

// machineTimes is in seconds, summed over the cores.
type machineTimes struct{ busy, idle float64 }

// addIncrease returns t plus the machine's times since it had those of start.
func (t machineTimes) addIncrease(start machineTimes) machineTimes {
	now := readMachineTimes()
	return machineTimes{t.busy + now.busy - start.busy, t.idle + now.idle - start.idle}
}

// readMachineTimes returns zeros if the operating system does not report them.
func readMachineTimes() machineTimes {
	times, err := cpu.Times(false)
	if err != nil || len(times) == 0 {
		return machineTimes{}
	}
	t := times[0]
	return machineTimes{busy: t.User + t.Nice + t.System + t.Irq + t.Softirq + t.Steal, idle: t.Idle + t.Iowait}
}
