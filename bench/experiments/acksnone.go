package experiments

import (
	"ackbench/bench/fault"
	"ackbench/bench/result"
)

var acksNone = Experiment{
	Name:   "acks-0",
	Claim:  "With acks=0 a send succeeds even if no broker gets it, so records are lost without any error.",
	Method: "After ten records have been delivered, a proxy drops a request with 100 more and closes the connection.",
	runScenario: func(h *harness) {
		dropRequest := func(profile producerProfile) (succeeded, lost int64) {
			t := h.createTopic()
			p := h.openProducer(profile, t).send(10)
			t.waitForHighWatermark(10)
			waitForIntercept := t.interceptNextProduce(fault.CloseConnection)
			p.send(100)
			waitForIntercept()
			return p.flushAndClose().countAcked() - 10, t.auditCommitted().Lost
		}

		succeeded, lost := dropRequest(fireAndForget)
		h.recordObservation(fireAndForget.name, expectEqual(100, "reported sent", succeeded), expectEqual(100, result.Lost, lost)).
			setProducerSetup(fireAndForget.name, result.Lost)
		succeeded, lost = dropRequest(acksLeaderWithRetries)
		h.recordControl(acksLeaderWithRetries.name, expectEqual(100, "reported sent", succeeded), expectEqual(0, result.Lost, lost))
	},
}
