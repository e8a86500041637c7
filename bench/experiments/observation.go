package experiments

import (
	"errors"

	"ackbench/bench/kafka"
	"ackbench/bench/result"
)

// observation points to a recorded case. It is valid until the next is recorded, which may reallocate harness.cases.
type observation struct{ *result.Case }

// recordObservation records a test case, to which the claim applies.
func (h *harness) recordObservation(label string, figures ...result.Figure) observation {
	h.cases = append(h.cases, result.Case{Label: label, Figures: figures})
	return observation{&h.cases[len(h.cases)-1]}
}

// recordControl records a control case, which lacks the condition that the claim depends on.
func (h *harness) recordControl(label string, figures ...result.Figure) observation {
	o := h.recordObservation(label, figures...)
	o.Control = true
	return o
}

// setProducerSetup lists the case in the guarantees table, under the producer's settings and one FigureAtRisk.
func (o observation) setProducerSetup(settings, figureAtRisk string) {
	o.Setup = &result.Setup{Side: result.ProducerSide, Settings: settings, FigureAtRisk: figureAtRisk}
}

// setConsumerSetup lists the case in the guarantees table under s. It sets no FigureAtRisk, because a
// consumer fault can cause both loss and duplicates.
func (o observation) setConsumerSetup(s *commitStrategy) {
	o.Setup = &result.Setup{Side: result.ConsumerSide, Settings: s.name}
}

// noteBrokerError sets the case's Note to the broker error that p received, if any.
func (o observation) noteBrokerError(p *scriptedProducer) {
	if name := p.brokerErrorName(); name != "" {
		o.Note = "the broker returned " + name
	}
}

// brokerErrorName returns the name of the last broker error that the stopped producer received, or "".
func (p *scriptedProducer) brokerErrorName() string {
	if brokerErr, ok := errors.AsType[kafka.BrokerError](errors.Join(p.err, p.stats.LastError)); ok {
		return brokerErr.Name()
	}
	return ""
}

func expectEqual(predicted int64, name string, observed int64) result.Figure {
	return result.Figure{Name: name, Observed: observed, Predicted: predicted}
}

func expectAtLeast(predicted int64, name string, observed int64) result.Figure {
	return result.Figure{Name: name, Observed: observed, Predicted: predicted, IsLowerBound: true}
}

func boolToInt(condition bool) int64 {
	if condition {
		return 1
	}
	return 0
}
