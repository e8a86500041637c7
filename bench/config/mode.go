package config

// Mode is one of the five valid combinations of acks, idempotence and transactions.
type Mode string

// The five modes.
const (
	ModeAcksNone      Mode = "acks=0"
	ModeAcksLeader    Mode = "acks=1"
	ModeAcksAll       Mode = "acks=all"
	ModeIdempotent    Mode = "idempotent"
	ModeTransactional Mode = "transactional"
)

// Modes lists the modes from the weakest delivery guarantee to the strongest.
var Modes = []Mode{ModeAcksNone, ModeAcksLeader, ModeAcksAll, ModeIdempotent, ModeTransactional}

// Mode returns the combination of Acks, Idempotence and Transactions.
func (p Producer) Mode() Mode {
	switch {
	case p.Transactions:
		return ModeTransactional
	case p.Idempotence:
		return ModeIdempotent
	case p.Acks == AcksAll:
		return ModeAcksAll
	case p.Acks == AcksLeader:
		return ModeAcksLeader
	default:
		return ModeAcksNone
	}
}

// SetMode sets Acks, Idempotence and Transactions to the combination that mode names.
func (p *Producer) SetMode(mode Mode) {
	p.Transactions = mode == ModeTransactional
	p.Idempotence = mode == ModeIdempotent || p.Transactions
	switch mode {
	case ModeAcksNone:
		p.Acks = AcksNone
	case ModeAcksLeader:
		p.Acks = AcksLeader
	default:
		p.Acks = AcksAll
	}
}
