package traffic

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"ackbench/bench/config"
	"ackbench/bench/wait"
)

// Processor makes one consumer spend --processing-time on each record, asleep. The time by which a sleep overshoots
// shortens the following ones, so the mean is exact. Time outside Process, such as a wait for records, shortens none.
type Processor struct {
	times  config.DurationRange
	random *rand.Rand
	// overshoot is the time slept so far, less the processing time of the records so far.
	overshoot time.Duration
}

// NewProcessor returns a Processor that draws from times with random.
func NewProcessor(times config.DurationRange, random *rand.Rand) *Processor {
	return &Processor{times: times, random: random}
}

// Process waits until the first few records are processed, and returns those. It returns none if ctx ends first.
func (p *Processor) Process(ctx context.Context, records []*kgo.Record) []*kgo.Record {
	count := 0
	for ; count < len(records) && (count == 0 || p.overshoot >= p.times.Max); count++ {
		if !records[count].Attrs.IsControl() {
			p.overshoot -= p.times.Min + time.Duration(p.random.Int64N(int64(p.times.Max-p.times.Min)+1))
		}
	}
	if p.overshoot < 0 {
		startedAt := time.Now()
		if wait.Sleep(ctx, -p.overshoot) != nil {
			return nil
		}
		p.overshoot += time.Since(startedAt)
	}
	return records[:count]
}
