package metrics

import (
	"io"
	"math/rand/v2"
	"testing"

	"ackbench/bench/audit"
	"ackbench/bench/result"
)

// newStagedBatch returns the result of records that spend the given time in each stage, and when they are read.
func newStagedBatch(first, count int64, scheduledAt audit.Micros, stages [result.StageCount]audit.Micros) (*audit.BatchResult, audit.Micros) {
	r := newAckedBatch(count, scheduledAt, 0)
	r.First, r.Spans[0].LatenessMicros = first, uint32(stages[0])
	r.ReadyAt = scheduledAt + stages[0] + stages[1]
	r.WrittenAt = r.ReadyAt + stages[2]
	r.AckedAt = r.WrittenAt + stages[3]
	r.CompletedAt = r.AckedAt + stages[4]
	return r, r.CompletedAt + stages[5]
}

func listStageMillis(s result.StageDurations) []float64 {
	return []float64{s.BehindSchedule, s.Batching, s.Waiting, s.Broker, s.Commit, s.Delivery}
}

func TestStagesAddUpToTheMeanInAnyOrder(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		groups := int(seed % 3)
		m := New(Window{From: 20 * ms, Until: second}, groups, io.Discard)
		// Each queue is in order, and they are interleaved at random.
		queues := make([][]func(), 1+groups)
		for i := range int64(200) {
			var stages [result.StageCount]audit.Micros
			for stage := range stages {
				stages[stage] = audit.Micros(random.IntN(9000))
			}
			stages[5] -= stages[4] // a consumer may be ahead of the EndTxn response
			r, readAt := newStagedBatch(10*i, 10, audit.Micros(i)*ms, stages)
			queues[0] = append(queues[0], func() { m.OnBatchComplete(r) })
			for group := range groups {
				splitIndex := 1 + random.Int64N(9)
				for _, sequences := range []audit.SequenceRange{{First: r.First, Count: splitIndex}, {First: r.First + splitIndex, Count: 10 - splitIndex}} {
					spans := []audit.Span{{ScheduledAt: r.Spans[0].ScheduledAt, Count: uint32(sequences.Count)}}
					queues[1+group] = append(queues[1+group], func() { m.OnRecordsConsumed(group, readAt, []audit.SequenceRange{sequences}, spans) })
				}
			}
		}
		for remaining := 200 + 400*groups; remaining > 0; {
			if q := &queues[random.IntN(len(queues))]; len(*q) > 0 {
				(*q)[0]()
				*q, remaining = (*q)[1:], remaining-1
			}
		}
		r, sum := takeSnapshot(t, m), 0.0
		for _, millis := range listStageMillis(r.Stages.Mean) {
			sum += millis
		}
		expectNear(t, "the sum of the stages", sum, r.Latency.Primary().Mean)
		if m.stages.unmatchedCount != 0 {
			t.Errorf("seed %d: %d entries are still held", seed, m.stages.unmatchedCount)
		}
	}
}

func TestTheSlowestRecordsHaveTheirOwnStages(t *testing.T) {
	usual := [result.StageCount]audit.Micros{1 * ms, 5 * ms, 2 * ms, 3 * ms, 4 * ms, 6 * ms}
	slow := usual
	slow[3] = 500 * ms
	m := New(Window{Until: second}, 1, io.Discard)
	for i := range int64(101) {
		stages := usual
		if i == 40 {
			stages = slow
		}
		r, readAt := newStagedBatch(10*i, 10, 0, stages)
		if m.OnBatchComplete(r); i != 20 { // one batch is lost
			m.OnRecordsConsumed(0, readAt, []audit.SequenceRange{r.SequenceRange}, r.Spans)
		}
	}
	s := takeSnapshot(t, m).Stages
	for stage := range result.StageCount {
		expectNear(t, "typical", listStageMillis(s.Typical)[stage], float64(usual[stage]/ms))
		expectNear(t, "slowest", listStageMillis(s.Slowest)[stage], float64(slow[stage]/ms))
	}
}

func TestStagesAreOmittedWhenConsumersLagTooFar(t *testing.T) {
	s := newStages(1)
	s.addDelivery(0, audit.SequenceRange{Count: 1}, ms)
	r := newAckedBatch(1, 0, ms)
	for ; r.First < maxUnmatched+1000; r.First++ {
		s.addBatch(r, 0)
	}
	if s.summarize() != nil || s.unmatchedCount > maxUnmatched+1 {
		t.Errorf("got %+v, with %d entries held", s.summarize(), s.unmatchedCount)
	}
}
