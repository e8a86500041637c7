package traffic

import (
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"ackbench/bench/config"
)

func TestProcessorSpendsTheMeanTime(t *testing.T) {
	const recordCount = 10_000
	for _, c := range []struct {
		times               config.DurationRange
		overshoot, expected time.Duration
	}{
		{config.DurationRange{Min: 2 * time.Millisecond, Max: 2 * time.Millisecond}, 0, 20 * time.Second},
		{config.DurationRange{Min: time.Millisecond, Max: 5 * time.Millisecond}, 0, 30 * time.Second},
		{config.DurationRange{Min: 2 * time.Millisecond, Max: 2 * time.Millisecond}, 5 * time.Second, 15 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			p, records := NewProcessor(c.times, rand.New(rand.NewPCG(1, 2))), make([]*kgo.Record, recordCount)
			for i := range records {
				records[i] = &kgo.Record{}
			}
			p.overshoot = c.overshoot
			time.Sleep(time.Hour) // an idle consumer gains no time
			startedAt := time.Now()
			for len(records) > 0 {
				records = records[len(p.Process(t.Context(), records)):]
			}
			if elapsed := time.Since(startedAt); (elapsed - c.expected).Abs() > c.expected/100 {
				t.Errorf("%+v took %v", c, elapsed)
			}
		})
	}
}
