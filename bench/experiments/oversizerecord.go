package experiments

import "github.com/twmb/franz-go/pkg/kerr"

var oversizeRecord = Experiment{
	Name:   "oversize-record",
	Claim:  "A record above the topic's size limit is refused with MESSAGE_TOO_LARGE and never stored, however many retries are allowed.",
	Method: "An idempotent producer sends one uncompressed record to a topic with max.message.bytes=10000. Its own limit, max.request.size, is far higher.",
	runScenario: func(h *harness) {
		send := func(valueBytes int) (p *scriptedProducer, rejected, read int64) {
			t := h.createTopic("max.message.bytes=10000")
			p = h.openProducer(idempotent, t).sendToTopic(0, 1, make([]byte, valueBytes)).flushAndClose()
			return p, p.stats.Errors[kerr.MessageTooLarge.Message], t.countCommitted()
		}

		p, rejected, read := send(20_000)
		h.recordObservation("20 kB", expectEqual(1, "refused as too large", rejected), expectEqual(0, "read", read)).noteBrokerError(p)
		p, rejected, read = send(5_000)
		h.recordControl("5 kB", expectEqual(0, "refused as too large", rejected), expectEqual(1, "read", read)).noteBrokerError(p)
	},
}
