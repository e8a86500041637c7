package experiments

import (
	"ackbench/bench/fault"
	"ackbench/bench/result"
)

var producerRestart = Experiment{
	Name:  "producer-restart",
	Claim: "Idempotence covers only a producer's own retries: what an application sends again, or a restarted producer resends, is written again.",
	Method: "A producer process sends ten records. A proxy withholds the acknowledgement, the process is killed, and a new producer sends the same ten. " +
		"Separately, an application sends the same value ten times.",
	runScenario: func(h *harness) {
		restartProducer := func(profile producerProfile, duplicated int64) []result.Figure {
			t := h.createTopic()
			if profile.Transactions {
				profile.transactionalID = h.newUniqueName()
			}
			waitForIntercept := t.interceptNextProduce(fault.HoldResponse)
			child := h.startChild(childConfig{Producer: &producerConfig{Topic: t.name, TransactionalID: profile.transactionalID}})
			waitForIntercept()
			t.waitForHighWatermark(10)
			child.kill()
			h.openProducer(profile, t).send(10).flushAndClose()
			return []result.Figure{expectEqual(10+duplicated, "read", t.countCommitted()), expectEqual(duplicated, result.Duplicated, t.auditCommitted().Duplicated)}
		}
		h.recordObservation("idempotence, resent after a restart", restartProducer(idempotent, 10)...)

		t := h.createTopic()
		p := h.openProducer(idempotent, t)
		for range 10 {
			p.send(1).flush()
		}
		h.recordObservation("idempotence, one value sent ten times", expectEqual(9, result.Duplicated, t.countCommitted()-1))

		h.recordControl("the same transactional id, killed before its commit", restartProducer(transactional, 0)...).setProducerSetup(transactional.name, result.Duplicated)
	},
}

// producerConfig configures a child process that sends ten records and blocks until it is killed.
type producerConfig struct {
	Topic string
	// TransactionalID is empty for an idempotent producer without transactions.
	TransactionalID string
}

func (c producerConfig) runProducer(h *harness, waitForResume func()) {
	profile := idempotent
	profile.Transactions, profile.transactionalID = c.TransactionalID != "", c.TransactionalID
	h.openProducer(profile, h.newTopicHandle(c.Topic)).send(10)
	waitForResume()
}
