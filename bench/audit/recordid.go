package audit

import "encoding/binary"

// RecordID is embedded in every record, and gives a consumer the record's identity and scheduled time.
type RecordID struct {
	// TrialID is random, and distinguishes this trial's records from all others in the topic.
	TrialID     uint32
	Producer    uint16
	Sequence    int64
	ScheduledAt Micros
}

const (
	// RecordIDSize is the length of an encoded RecordID, in bytes.
	RecordIDSize = 20
	// RecordIDHeader is the key of the header that holds the RecordID when the value cannot.
	RecordIDHeader = "ackbench"

	sequenceBits = 48
	// scheduledAtBits holds 50 days. The higher bits are 0 in every ScheduledAt, so they carry recordIDMagic.
	scheduledAtBits = 42
	// recordIDMagic lets a later run recognize a RecordID without knowing its TrialID.
	recordIDMagic = 0xF7ACB4 << 40
)

// Put encodes id into the first RecordIDSize bytes of b.
func (id RecordID) Put(b []byte) {
	_ = b[RecordIDSize-1]
	binary.BigEndian.PutUint32(b, id.TrialID)
	binary.BigEndian.PutUint64(b[4:], uint64(id.Producer)<<sequenceBits|uint64(id.Sequence))
	binary.BigEndian.PutUint64(b[12:], uint64(id.ScheduledAt)^recordIDMagic)
}

// ReadRecordID decodes the start of b, and reports whether it is a RecordID of the given trial.
func ReadRecordID(b []byte, trial uint32) (RecordID, bool) {
	if len(b) < RecordIDSize || binary.BigEndian.Uint32(b) != trial {
		return RecordID{}, false
	}
	return decodeRecordID(b, recordIDMagic), true
}

// ReadAnyRecordID decodes the start of b, and reports whether it is a RecordID of any trial.
func ReadAnyRecordID(b []byte) (RecordID, bool) { return readPlausibleRecordID(b, recordIDMagic) }

// ReadLegacyRecordID is ReadAnyRecordID for the IDs without recordIDMagic that earlier releases left in topics. Small
// big-endian integers also match, so the caller needs further evidence.
func ReadLegacyRecordID(b []byte) (RecordID, bool) { return readPlausibleRecordID(b, 0) }

func readPlausibleRecordID(b []byte, magic uint64) (RecordID, bool) {
	const producerLimit, sequenceLimit = 1 << 14, 1 << 40
	if len(b) < RecordIDSize {
		return RecordID{}, false
	}
	id := decodeRecordID(b, magic)
	return id, id.Producer < producerLimit && id.Sequence < sequenceLimit && id.ScheduledAt>>scheduledAtBits == 0
}

func decodeRecordID(b []byte, magic uint64) RecordID {
	producerAndSequence := binary.BigEndian.Uint64(b[4:])
	return RecordID{
		TrialID:     binary.BigEndian.Uint32(b),
		Producer:    uint16(producerAndSequence >> sequenceBits),
		Sequence:    int64(producerAndSequence & (1<<sequenceBits - 1)),
		ScheduledAt: Micros(binary.BigEndian.Uint64(b[12:]) ^ magic),
	}
}
