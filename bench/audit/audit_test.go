package audit

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"ackbench/bench/result"
)

// logEntry is the content of one offset: a record of the trial or, with sequence -1, a transaction marker or a
// foreign record.
type logEntry struct {
	producer uint16
	sequence int64
}

var foreignEntry = logEntry{sequence: -1}

// history is one partition's outcomes and log, record by record.
type history struct {
	sent     SentRecords
	outcomes map[logEntry]Outcome
	log      []logEntry
}

// anomalyRates holds the probability that each anomaly is injected into a batch.
type anomalyRates struct{ lose, duplicate, reorder, abortedRead float64 }

// newHistory simulates three producers that write batches with every outcome, interleaved with foreign records.
func newHistory(random *rand.Rand, rates anomalyRates) *history {
	h := &history{outcomes: map[logEntry]Outcome{}}
	var next [3]int64
	var retries []func()
	for range 1 + random.IntN(60) {
		producer := uint16(random.IntN(len(next)))
		records := SequenceRange{ProducerPartition: ProducerPartition{Producer: producer}, First: next[producer], Count: 1 + random.Int64N(5), BaseOffset: -1}
		next[producer] += records.Count
		outcome := []Outcome{Acked, Acked, Acked, Acked, Unknown, Failed, Aborted, Unsent}[random.IntN(8)]
		copies := 0
		switch {
		case outcome == Unknown:
			copies = random.IntN(2)
		case outcome == Acked && random.Float64() >= rates.lose, outcome != Acked && random.Float64() < rates.abortedRead:
			copies = 1
		}
		if copies == 1 && random.Float64() < rates.duplicate {
			copies += 1 + random.IntN(2)
		}
		write := func() { h.writeBatch(records, outcome, copies) }
		if random.Float64() < rates.reorder {
			retries = append(retries, write)
			continue
		}
		write()
		if random.IntN(3) == 0 {
			h.log = append(h.log, foreignEntry)
		}
		if len(retries) > 0 && random.IntN(2) == 0 {
			retries[0]()
			retries = retries[1:]
		}
	}
	return h
}

func (h *history) writeBatch(records SequenceRange, outcome Outcome, copies int) {
	for i := range records.Count {
		h.outcomes[logEntry{records.Producer, records.First + i}] = outcome
	}
	for range copies {
		records.BaseOffset = int64(len(h.log))
		for i := range records.Count {
			h.log = append(h.log, logEntry{records.Producer, records.First + i})
		}
	}
	h.sent.Add(records, outcome)
}

// runAudit consumes the log in ranges of random length, as fetches return them.
func (h *history) runAudit(random *rand.Rand, log PartitionLog) result.Audit {
	var seen ConsumedRecords
	for offset := 0; offset < len(h.log); {
		first, count := h.log[offset], 1
		if first != foreignEntry {
			for offset+count < len(h.log) && h.log[offset+count] == (logEntry{first.producer, first.sequence + int64(count)}) && random.IntN(8) > 0 {
				count++
			}
			seen.Add(SequenceRange{ProducerPartition: ProducerPartition{Producer: first.producer}, First: first.sequence, Count: int64(count), BaseOffset: int64(offset)})
		}
		offset += count
	}
	found := Reconcile(&h.sent, &seen, []PartitionLog{log})
	found.Examples = nil
	return found
}

// runReferenceAudit audits one record at a time. It counts every missing record as lost.
func (h *history) runReferenceAudit() (a result.Audit) {
	consumed, highest := map[logEntry]bool{}, map[uint16]int64{}
	for _, s := range h.log {
		switch {
		case s == foreignEntry:
			continue
		case consumed[s]:
			a.Duplicated++
		case s.sequence < highest[s.producer]:
			a.Reordered++
		}
		consumed[s], highest[s.producer] = true, max(highest[s.producer], s.sequence)
	}
	for s, outcome := range h.outcomes {
		if outcome == Acked && !consumed[s] {
			a.Lost++
		} else if outcome != Acked && outcome != Unknown && consumed[s] {
			a.AbortedRead++
		}
	}
	return a
}

func forEachSeed(check func(seed uint64, random *rand.Rand)) {
	for seed := range uint64(300) {
		check(seed, rand.New(rand.NewPCG(seed, 0)))
	}
}

func TestAuditFindsExactlyTheInjectedAnomalies(t *testing.T) {
	for name, rates := range map[string]anomalyRates{
		"none": {}, "losses": {lose: 0.2}, "duplicates": {duplicate: 0.2}, "reorders": {reorder: 0.2},
		"aborted reads": {abortedRead: 0.3}, "all at once": {0.2, 0.2, 0.2, 0.3},
	} {
		var kinds [4]bool
		forEachSeed(func(seed uint64, random *rand.Rand) {
			h := newHistory(random, rates)
			got, expected := h.runAudit(random, PartitionLog{EndOffset: int64(len(h.log)), ReadToEnd: true}), h.runReferenceAudit()
			if !reflect.DeepEqual(got, expected) {
				t.Fatalf("%s, seed %d: got %+v, expected %+v", name, seed, got, expected)
			}
			for i, count := range []int64{got.Lost, got.Duplicated, got.Reordered, got.AbortedRead} {
				kinds[i] = kinds[i] || count > 0
			}
		})
		if injected := [4]bool{rates.lose > 0, rates.duplicate > 0, rates.reorder > 0, rates.abortedRead > 0}; kinds != injected {
			t.Errorf("%s: found the anomaly kinds %v, injected %v", name, kinds, injected)
		}
	}
}

func TestMissingRecordsThatAreNotLost(t *testing.T) {
	erase := func(log []logEntry) {
		for i := range log {
			log[i] = foreignEntry
		}
	}
	for name, removeRecords := range map[string]func(*history, *rand.Rand, *PartitionLog){
		"expired": func(h *history, random *rand.Rand, log *PartitionLog) {
			log.StartOffset = random.Int64N(log.EndOffset + 1)
			erase(h.log[:log.StartOffset])
		},
		"compacted": func(h *history, random *rand.Rand, log *PartitionLog) {
			log.Compacted = true
			for range len(h.log) / 2 {
				h.log[random.IntN(len(h.log))] = foreignEntry
			}
		},
		"not yet read": func(h *history, random *rand.Rand, log *PartitionLog) {
			log.ReadToEnd = false
			erase(h.log[random.Int64N(log.EndOffset+1):])
		},
	} {
		for _, rates := range []anomalyRates{{}, {reorder: 0.2}} {
			forEachSeed(func(seed uint64, random *rand.Rand) {
				h := newHistory(random, rates)
				log := PartitionLog{EndOffset: int64(len(h.log)), ReadToEnd: true}
				removeRecords(h, random, &log)
				expected := h.runReferenceAudit()
				if log.ReadToEnd {
					expected.Lost, expected.Removed = 0, expected.Lost
				} else {
					expected.Lost, expected.Unseen = 0, expected.Lost
				}
				if got := h.runAudit(random, log); !reflect.DeepEqual(got, expected) {
					t.Fatalf("%s, %+v, seed %d: got %+v, expected %+v", name, rates, seed, got, expected)
				}
			})
		}
	}
}

func TestAuditReportsAnomalyOffsets(t *testing.T) {
	key := ProducerPartition{Producer: 2, Partition: 1}
	newRange := func(first, count, offset int64) SequenceRange { return SequenceRange{key, first, count, offset} }
	newExample := func(kind string, offset int64) result.Example {
		return result.Example{Kind: kind, Topic: "b", Partition: 7, Offset: offset}
	}
	for name, c := range map[string]struct {
		acked, failed, consumed []SequenceRange
		log                     PartitionLog
		expected                result.Audit
	}{
		"a loss and a duplicate do not cancel": {
			acked: []SequenceRange{newRange(0, 30, 100)}, consumed: []SequenceRange{newRange(0, 10, 100), newRange(20, 10, 110), newRange(20, 10, 120)},
			expected: result.Audit{Lost: 10, Duplicated: 10, Examples: []result.Example{newExample("lost", 110), newExample("duplicated", 120)}},
		},
		"reordered": {
			acked: []SequenceRange{newRange(0, 30, 100)}, consumed: []SequenceRange{newRange(10, 20, 100), newRange(0, 10, 120)},
			expected: result.Audit{Reordered: 10, Examples: []result.Example{newExample("reordered", 120)}},
		},
		"failed but consumed": {
			acked: []SequenceRange{newRange(0, 10, 100)}, failed: []SequenceRange{newRange(10, 5, -1)}, consumed: []SequenceRange{newRange(0, 15, 100)},
			expected: result.Audit{AbortedRead: 5, Examples: []result.Example{newExample("aborted_read", 110)}},
		},
		"expiry does not hide a later loss": {
			acked: []SequenceRange{newRange(0, 40, 100)}, consumed: []SequenceRange{newRange(10, 10, 110), newRange(30, 10, 120)}, log: PartitionLog{StartOffset: 110},
			expected: result.Audit{Lost: 10, Removed: 10, Examples: []result.Example{newExample("lost", 120)}},
		},
		"compaction does not hide a loss whose offsets were reused": {
			acked: []SequenceRange{newRange(0, 40, 100)}, consumed: []SequenceRange{newRange(0, 10, 100), newRange(20, 20, 110)}, log: PartitionLog{Compacted: true},
			expected: result.Audit{Lost: 10, Examples: []result.Example{newExample("lost", 110)}},
		},
		"examples are capped, counts are not": {
			acked: []SequenceRange{newRange(0, 1, 100)}, consumed: []SequenceRange{newRange(0, 1, 100), newRange(0, 1, 101), newRange(0, 1, 102), newRange(0, 1, 103), newRange(0, 1, 104)},
			expected: result.Audit{Duplicated: 4, Examples: []result.Example{newExample("duplicated", 101), newExample("duplicated", 102), newExample("duplicated", 103)}},
		},
	} {
		var sent SentRecords
		var seen ConsumedRecords
		for outcome, ranges := range map[Outcome][]SequenceRange{Acked: c.acked, Failed: c.failed} {
			for _, r := range ranges {
				sent.Add(r, outcome)
			}
		}
		for _, r := range c.consumed {
			seen.Add(r)
		}
		c.log.Topic, c.log.Partition, c.log.TrialStartOffset, c.log.EndOffset, c.log.ReadToEnd = "b", 7, 100, 130, true
		if got := Reconcile(&sent, &seen, []PartitionLog{{}, c.log}); !reflect.DeepEqual(got, c.expected) {
			t.Errorf("%s: got %+v, expected %+v", name, got, c.expected)
		}
	}
}

func TestMemoryGrowsWithGapsOnly(t *testing.T) {
	const batches, size = 100_000, 100
	gaps := []int64{5, 40_000, 77_777}
	var sent SentRecords
	var seen ConsumedRecords
	for i := range int64(batches) {
		// Adjacent batches are swapped, and a transaction marker follows every batch.
		if records := (SequenceRange{First: (i ^ 1) * size, Count: size, BaseOffset: i * (size + 1)}); !slices.Contains(gaps, i) {
			sent.Add(records, Acked)
			seen.Add(records)
		}
	}
	for name, s := range map[string]intervalSet{"sent": sent.outcomes[ProducerPartition{}].acked, "seen": *seen.sequences[ProducerPartition{}]} {
		if len(s) != len(gaps)+1 || cap(s) > 16 {
			t.Errorf("%s has %d intervals and capacity %d, after %d gaps", name, len(s), cap(s), len(gaps))
		}
	}
}
