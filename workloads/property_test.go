package workloads

import (
	"cmp"
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"ackbench/bench/audit"
	"ackbench/bench/config"
	"ackbench/bench/kafkatest/discard"
	"ackbench/bench/result"
)

var (
	scenarioCount = flag.Int("scenarios", 100, "number of random scenarios in TestFiguresAgreeWithTheBrokersLog")
	firstScenario = flag.Int("first-scenario", 0, "seed of the first of them")
)

// impairment is what a scenario's broker does besides delaying its responses.
type impairment string

const (
	noImpairment    impairment = "none"
	clearedStall    impairment = "early stall"
	finalStall      impairment = "stall past the end"
	rateLimit       impairment = "limit"
	stallAndLimit   impairment = "stall and limit"
	temporaryOutage impairment = "temporary outage"
	permanentOutage impairment = "permanent outage"
	scheduledLength            = 2 * time.Second
)

var impairments = []impairment{noImpairment, clearedStall, finalStall, rateLimit, stallAndLimit, temporaryOutage, permanentOutage}

// scenario is one trial against one scripted broker. Any 70 consecutive seeds cover every combination of
// mode, impairment and kind of trial.
type scenario struct {
	mode       config.Mode
	impairment impairment
	counted    bool
	// A closed loop has its rate as --max-rate.
	closedLoop bool
	rate       float64
	producers  int
	warmup     time.Duration
	// interval is the linger, or the commit interval under transactions. At 0 they keep their defaults.
	interval     time.Duration
	brokerConfig discard.Config
}

func newScenario(seed int) scenario {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	between := func(low, high float64) float64 { return low + (high-low)*random.Float64() }
	seconds := func(low, high float64) time.Duration {
		return time.Duration(between(low, high) * float64(time.Second))
	}
	s := scenario{
		mode: config.Modes[seed%5], impairment: impairments[seed%7], counted: seed%2 == 0, closedLoop: random.IntN(4) == 0,
		rate: 10 * math.Round(between(10, 100)), producers: 1 + random.IntN(2),
		brokerConfig: discard.Config{BrokerCount: 1 + random.IntN(2), Delay: seconds(0, 0.06)},
	}
	if !s.counted && random.IntN(3) == 0 {
		s.warmup = 500 * time.Millisecond
	}
	if random.IntN(4) == 0 {
		s.interval = seconds(0.2, 0.5)
	}
	if s.impairment == noImpairment && random.IntN(2) == 0 {
		s.brokerConfig.Delay = seconds(0.2, 0.4)
	}
	brokerConfig := &s.brokerConfig
	switch s.impairment {
	case clearedStall:
		brokerConfig.StallAfter, brokerConfig.StallFor = seconds(0, 0.3), seconds(0.1, 0.7)
	case finalStall:
		brokerConfig.StallAfter = seconds(0, 1.5)
		brokerConfig.StallFor = s.warmup + scheduledLength + seconds(0.6, 1.5) - brokerConfig.StallAfter
	case rateLimit:
		brokerConfig.MaxRecordsPerSec = s.rate * between(0.45, 0.85)
	case stallAndLimit:
		brokerConfig.StallAfter, brokerConfig.StallFor, brokerConfig.MaxRecordsPerSec = seconds(0, 0.5), seconds(0.5, 1.5), s.rate*between(0.6, 1.3)
	case temporaryOutage:
		brokerConfig.DisconnectAfter, brokerConfig.DisconnectFor = seconds(0.3, 0.6), seconds(0.1, 0.4)
	case permanentOutage:
		brokerConfig.DisconnectAfter, brokerConfig.DisconnectFor = s.warmup+seconds(0.5, 1), time.Hour
	case noImpairment:
	}
	return s
}

// brokerLog holds when the broker acknowledged, committed or under acks=0 appended each record.
type brokerLog struct {
	mu          sync.Mutex
	ackedAt     map[audit.RecordID]time.Time
	uncommitted map[string][]audit.RecordID
}

func (l *brokerLog) add(a discard.Acknowledgement) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var ids []audit.RecordID
	for _, batch := range a.Batches {
		ids = append(ids, decodeRecordIDs(batch)...)
	}
	switch id := a.TransactionalID; {
	case id != "" && a.Batches != nil:
		l.uncommitted[id] = append(l.uncommitted[id], ids...)
		return
	case id != "":
		ids, l.uncommitted[id] = l.uncommitted[id], nil
	}
	for _, id := range ids {
		l.ackedAt[id] = a.At // a resent record counts once, at its last acknowledgement
	}
}

func decodeRecordIDs(encoded []byte) (ids []audit.RecordID) {
	var batch kmsg.RecordBatch
	must(0, batch.ReadFrom(encoded))
	for rest := batch.Records; len(rest) > 0; {
		var record kmsg.Record
		must(0, record.ReadFrom(rest))
		length, lengthSize := binary.Varint(rest)
		rest = rest[lengthSize+int(length):]
		id, _ := audit.ReadRecordID(record.Value, binary.BigEndian.Uint32(record.Value))
		ids = append(ids, id)
	}
	return ids
}

// watchSchedulingDelay returns a function that gives the longest time for which this process was not
// scheduled. The tolerances grow with it, so that a busy machine cannot fail the test.
func watchSchedulingDelay(t *testing.T) func() time.Duration {
	const interval = 5 * time.Millisecond
	var longest atomic.Int64
	go func() {
		for t.Context().Err() == nil {
			before := time.Now()
			time.Sleep(interval)
			longest.Store(max(longest.Load(), int64(time.Since(before)-interval)))
		}
	}()
	return func() time.Duration { return time.Duration(longest.Load()) }
}

func TestFiguresAgreeWithTheBrokersLog(t *testing.T) {
	var scenarios errgroup.Group
	scenarios.SetLimit(20) // they mostly wait
	for seed := *firstScenario; seed < *firstScenario+*scenarioCount; seed++ {
		scenarios.Go(func() error {
			t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { newScenario(seed).check(t) })
			return nil
		})
	}
	_ = scenarios.Wait()
}

func (s scenario) check(t *testing.T) {
	t.Logf("%+v", s)
	log := &brokerLog{ackedAt: map[audit.RecordID]time.Time{}, uncommitted: map[string][]audit.RecordID{}}
	s.brokerConfig.OnAcknowledge = log.add
	f, broker := newDiscardFixture(t, s.brokerConfig, s.mode)
	// With one partition for each broker, a RecordID's producer, sequence and scheduled time identify its record.
	f.Settings.Producers, f.Settings.Partitions = s.producers, s.brokerConfig.BrokerCount
	f.pace(s.rate, scheduledLength)
	if f.Options.Warmup = s.warmup; s.counted {
		f.Options.NumRecords = int64(s.rate * scheduledLength.Seconds())
	}
	if s.mode == config.ModeTransactional {
		f.Settings.CommitInterval = cmp.Or(s.interval, f.Settings.CommitInterval)
	} else {
		f.Settings.Linger = cmp.Or(s.interval, f.Settings.Linger)
	}
	if s.closedLoop {
		f.Rate, f.MaxRecordRate, f.Settings.Partitions = 0, s.rate, 1
	}
	if s.impairment == permanentOutage {
		f.Settings.DeliveryTimeout = 3 * time.Second
	}
	getSchedulingDelay := watchSchedulingDelay(t)
	trial, err := f.tryRun()
	broker.Close()
	if errors.Is(err, ErrNothingAcknowledged) && len(log.ackedAt) == 0 {
		return
	} else if err != nil {
		t.Fatal(err)
	}
	t.Logf("%+v %+v, saturated: %t, scheduling delay: %v", trial.Records, trial.Throughput, trial.Saturated, getSchedulingDelay())
	o := observation{scenario: s, trial: trial, ackedAt: log.ackedAt, tolerance: (25*time.Millisecond + 4*getSchedulingDelay()).Seconds()}
	o.checkCounts(t)
	o.checkThroughput(t)
	o.checkSaturation(t)
	o.checkPercentiles(t)
}

// observation compares a trial with the broker's log. All its times are seconds from the start of the trial.
type observation struct {
	scenario
	trial   result.Trial
	ackedAt map[audit.RecordID]time.Time
	// tolerance bounds the time between an event at the broker and the producer's noticing it.
	tolerance float64
}

func (o observation) listAckTimes() (times []float64) {
	for at := range maps.Values(o.ackedAt) {
		times = append(times, at.Sub(o.trial.Started).Seconds())
	}
	slices.Sort(times)
	return times
}

func (o observation) getWindowEnd() float64 { return (o.warmup + scheduledLength).Seconds() }

// countAccepted is the trial's own count of the records that the broker accepted.
func (o observation) countAccepted() float64 {
	return float64(*cmp.Or(o.trial.Records.Logged, &o.trial.Records.Acked))
}

func (o observation) checkCounts(t *testing.T) {
	records := o.trial.Records
	expectBetween(t, "records in the broker's log", float64(len(o.ackedAt)), o.countAccepted(), o.countAccepted()+float64(records.Unknown))
	if scheduled := math.Round(o.rate * o.getWindowEnd()); o.counted || !o.closedLoop {
		expectBetween(t, "records sent or unsent", float64(records.Sent+records.Unsent), scheduled, scheduled)
	}
}

func (o observation) checkThroughput(t *testing.T) {
	times, warmup := o.listAckTimes(), o.warmup.Seconds()
	end := max(o.getWindowEnd(), times[len(times)-1])
	latestEnd := end + o.tolerance
	if o.closedLoop && o.counted { // it has no schedule, and --max-rate lets a short burst through
		end = times[len(times)-1]
	}
	if o.impairment == permanentOutage && o.counted || o.mode == config.ModeAcksNone {
		// The trial lasts until its last record has an outcome or its sockets are flushed, which the broker's log lacks.
		end = max(end, o.trial.Wire.Seconds-o.tolerance)
		latestEnd = max(latestEnd, o.trial.Wire.Seconds+o.tolerance)
	}
	// The count starts between the last acknowledgement of the warm-up and its end. Around that end,
	// the broker and the producer may disagree on which acknowledgement was the last.
	var early, late int
	var start float64
	if warmup > 0 {
		early, _ = slices.BinarySearch(times, warmup-o.tolerance)
		late, _ = slices.BinarySearch(times, warmup+o.tolerance)
		if early > 0 && o.producers == 1 {
			start = times[early-1]
		}
		warmup += o.tolerance
	}
	low, high := (o.countAccepted()-float64(late))/(latestEnd-start), float64(len(times)-early)/(end-warmup)
	expectBetween(t, "records/s", o.trial.Throughput.RecordsPerSec, low*0.999, high*1.001)
}

func (o observation) checkSaturation(t *testing.T) {
	times, records := o.listAckTimes(), o.trial.Records
	overrun := times[len(times)-1] - o.getWindowEnd()
	// The shortest backlog that must be flagged: 0.5 s, and the round trips that are not queueing.
	threshold := 0.5 + 5*(o.brokerConfig.Delay.Seconds()+o.tolerance)
	isMachineIdle := o.tolerance < 0.1
	switch {
	case o.closedLoop:
		if o.trial.Saturated != (records.Unsent > 0) {
			t.Errorf("a closed loop has saturated %t with %d unsent records", o.trial.Saturated, records.Unsent)
		}
	case records.Unsent > 0, overrun > threshold, o.impairment == finalStall, o.impairment == rateLimit && isMachineIdle:
		if !o.trial.Saturated || !o.trial.HasWarning(result.NotSustained) {
			t.Errorf("not saturated, though the broker finished %.2f s late", overrun)
		}
	case (o.impairment == noImpairment || o.impairment == clearedStall) && isMachineIdle:
		if o.trial.Saturated {
			t.Errorf("saturated, though the broker finished only %.2f s late", overrun)
		}
	}
	if o.impairment == permanentOutage && len(o.trial.Failures()) == 0 {
		t.Errorf("the trial passes, though the broker stayed down")
	}
}

func (o observation) checkPercentiles(t *testing.T) {
	var latencies []float64
	for id, at := range o.ackedAt {
		if interval := 1e6 / o.rate; !o.closedLoop && math.Abs(math.Remainder(float64(id.ScheduledAt), interval)) > 1 {
			t.Fatalf("a record is scheduled at %d µs, which is not on the schedule", id.ScheduledAt)
		}
		if id.ScheduledAt.Duration() >= o.warmup {
			latencies = append(latencies, (at.Sub(o.trial.Started) - id.ScheduledAt.Duration()).Seconds())
		}
	}
	// Under acks=0 the latency ends at the socket, and a response that was lost gives none.
	if o.mode == config.ModeAcksNone || float64(len(o.ackedAt)) != o.countAccepted() || len(latencies) == 0 {
		return
	}
	slices.Sort(latencies)
	histogram := o.trial.Latency.Ack
	expectBetween(t, "latencies", float64(histogram.Count), float64(len(latencies)), float64(len(latencies)))
	for percentile, millis := range map[float64]float64{50: histogram.P50, 99: histogram.P99, 100: histogram.Max} {
		expected := latencies[int(math.Ceil(percentile/100*float64(len(latencies))-1e-6))-1]
		expectBetween(t, fmt.Sprint("P", percentile), millis/1000, expected*0.998-1e-5, expected*1.002+o.tolerance)
	}
}
