package experiments

import "ackbench/bench/result"

var diskFull = Experiment{
	Name:  "disk-full",
	Claim: "A leader that cannot write its log halts rather than refusing writes, and under acks=all the failover loses no acknowledged record.",
	Method: "An idempotent producer sends 100 records of 250 kB to a leader whose files may not grow past 16 MiB. " +
		"The full disk is simulated: the write fails with EFBIG, not ENOSPC.",
	runScenario: func(h *harness) {
		produceLargeRecords := func(t *topic, halted int64) []result.Figure {
			p := h.openProducer(idempotent, t).sendToTopic(0, 100, make([]byte, 250_000)).flushAndClose()
			figures := buildLossFigures(0, p)
			failedOver := t.describePartition().Leader != brokerA
			return append(figures, expectEqual(halted, "brokers halted", boolToInt(!h.Local.Broker(brokerA).IsRunning())), expectEqual(halted, "failovers", boolToInt(failedOver)))
		}
		unlimited := produceLargeRecords(h.createTopic(), 0)

		t := h.createTopic()
		failOnError(h.Local.Broker(brokerA).LimitFileSize(16 << 20)) // above the 10 MiB of an index file, so that the log segment write fails
		defer h.killBroker(brokerA)                                  // the limit lasts until the process exits
		h.recordObservation("a limit of 16 MiB", produceLargeRecords(t, 1)...)
		h.recordControl("no limit", unlimited...)
	},
}
