package experiments

import (
	"time"

	"ackbench/bench/config"
)

// producerProfile is a producer's settings and their name in the guarantees table.
type producerProfile struct {
	name string
	config.Settings
	transactionalID string
}

// The base profiles of the scenarios. Settings that they do not set have the Java producer's defaults.
var (
	fireAndForget         = newProducerProfile("acks=0", func(p *producerProfile) { p.Acks = config.AcksNone })
	acksLeaderNoRetries   = newProducerProfile("acks=1, no retries", func(p *producerProfile) { p.Acks, p.Retries = config.AcksLeader, 0 })
	acksLeaderWithRetries = newProducerProfile("acks=1, retries", func(p *producerProfile) { p.Acks = config.AcksLeader })
	acksAllWithRetries    = newProducerProfile("acks=all, retries", func(*producerProfile) {})
	idempotent            = newProducerProfile("acks=all, idempotence", func(p *producerProfile) { p.Idempotence = true })
	transactional         = newProducerProfile("acks=all, idempotence, transactions", func(p *producerProfile) { p.Idempotence, p.Transactions = true, true })
)

func newProducerProfile(name string, update func(*producerProfile)) producerProfile {
	p := producerProfile{name: name, Settings: config.Defaults()}
	// No linger and no periodic commit: the scenario triggers each send and commit.
	p.Idempotence, p.Linger, p.CommitInterval = false, 0, time.Hour
	return p.with(update)
}

func (p producerProfile) with(update func(*producerProfile)) producerProfile {
	update(&p)
	return p
}
