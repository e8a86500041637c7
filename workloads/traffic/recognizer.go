package traffic

import (
	"bytes"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/twmb/franz-go/pkg/kgo"

	"ackbench/bench/audit"
)

// minEvidenceBytes is the length from which a value's text can be distinguished from a user's data.
const minEvidenceBytes = 12

// Recognizer distinguishes the records of any ackbench run from other records. It is safe for concurrent use.
type Recognizer struct {
	mu sync.Mutex
	// confirmed has the TrialID of every legacy RecordID, and is true once one of its records proved to be generated.
	confirmed map[uint32]bool
}

// Identify returns the trial that wrote each of a partition's consecutive records. ok is false if a record has no RecordID.
// A legacy RecordID, which has no magic number, is accepted provisionally: call AllConfirmed after the last records.
func (r *Recognizer) Identify(records []*kgo.Record) (trialIDs []uint32, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.confirmed == nil {
		r.confirmed = map[uint32]bool{}
	}
	var previous audit.RecordID
	for _, record := range records {
		id, isMarked := readMarkedRecordID(record)
		if !isMarked {
			if id, ok = audit.ReadLegacyRecordID(record.Value); !ok {
				return nil, false
			}
			text := record.Value[audit.RecordIDSize:]
			r.confirmed[id.TrialID] = r.confirmed[id.TrialID] || isGeneratedText(text) || mayBeRandom(text) && isSuccessor(previous, id)
		}
		trialIDs, previous = append(trialIDs, id.TrialID), id
	}
	return trialIDs, true
}

// AllConfirmed reports whether every provisionally accepted record belongs to a trial that proved to be ackbench's.
func (r *Recognizer) AllConfirmed() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, confirmed := range r.confirmed {
		if !confirmed {
			return false
		}
	}
	return true
}

// readMarkedRecordID reads a RecordID that its header's key or its magic number identifies.
func readMarkedRecordID(record *kgo.Record) (audit.RecordID, bool) {
	for _, header := range record.Headers {
		if header.Key == audit.RecordIDHeader && len(header.Value) == audit.RecordIDSize {
			id, _ := audit.ReadAnyRecordID(header.Value) // the key is the proof, and earlier releases have no magic number
			return id, true
		}
	}
	return audit.ReadAnyRecordID(record.Value)
}

// isGeneratedText reports whether text has the upper-case letters or the eventText of GenerateText.
func isGeneratedText(text []byte) bool {
	const minDistinctLetters = 8 // padding repeats one letter
	if len(text) < minEvidenceBytes {
		return false
	}
	text = text[:min(len(text), 2*len(eventText))]
	if !slices.ContainsFunc(text, func(b byte) bool { return b < 'A' || b > 'Z' }) {
		return len(slices.Compact(slices.Sorted(slices.Values(text)))) >= minDistinctLetters
	}
	for fragment := range slices.Chunk([]byte(eventText), 2*minEvidenceBytes) {
		if len(fragment) == 2*minEvidenceBytes && bytes.Contains(text, fragment) {
			return true
		}
	}
	return false
}

// mayBeRandom excludes text and zero padding, unless text is shorter than minEvidenceBytes.
func mayBeRandom(text []byte) bool {
	return len(text) < minEvidenceBytes || !utf8.Valid(text) && !bytes.Contains(text, make([]byte, 4))
}

// isSuccessor reports whether next is the record after previous in one producer's sequence. A TrialID
// below minTrialID is a user's small integer far more often than it is random.
func isSuccessor(previous, next audit.RecordID) bool {
	const minTrialID = 1 << 16
	const maxScheduledAt = 86_400e6 // one day, which a timestamp in epoch milliseconds exceeds
	return next.TrialID == previous.TrialID && next.TrialID >= minTrialID && next.Producer == previous.Producer &&
		next.Sequence == previous.Sequence+1 && next.ScheduledAt >= previous.ScheduledAt && next.ScheduledAt > 0 && next.ScheduledAt < maxScheduledAt
}
