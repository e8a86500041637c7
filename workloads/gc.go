package workloads

import (
	"runtime"
	"runtime/debug"
	"sync"
)

// producerOnlyGCPercent applies while no open stream has consumers. Producing allocates almost nothing, so collecting
// early costs no time and halves the memory.
const producerOnlyGCPercent = 10

// allocateBallast delays each collection until 64 MiB more have been allocated. Consumers allocate a gigabyte per
// second on a small heap, and would otherwise spend half their time in the collector. The ballast is never written,
// so it uses no resident memory.
var allocateBallast = sync.OnceValue(func() []byte { return make([]byte, 64<<20) })

// gcPolicy is process-wide, as the collector is.
var gcPolicy struct {
	sync.Mutex
	producerOnlyCount, consumingCount int
	// restorePercent is nil unless producerOnlyGCPercent is in force.
	restorePercent func()
}

// tuneGC adapts the collector to a load with or without consumers, until release is called.
func tuneGC(hasConsumers bool) (release func()) {
	count := &gcPolicy.producerOnlyCount
	if hasConsumers {
		allocateBallast()
		count = &gcPolicy.consumingCount
	}
	addToCount := func(delta int) {
		p := &gcPolicy
		p.Lock()
		defer p.Unlock()
		*count += delta
		if isProducerOnly := p.producerOnlyCount > 0 && p.consumingCount == 0; isProducerOnly && p.restorePercent == nil {
			previous := debug.SetGCPercent(producerOnlyGCPercent)
			p.restorePercent = func() { debug.SetGCPercent(previous) }
		} else if !isProducerOnly && p.restorePercent != nil {
			p.restorePercent()
			p.restorePercent = nil
		}
	}
	addToCount(1)
	return func() { addToCount(-1) }
}

// collectGarbage frees a closed stream's buffers, so that the next trial's measurement does not include that work.
func collectGarbage() { runtime.GC() }
