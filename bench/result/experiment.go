package result

// Experiment is the result of testing one claim about Kafka's guarantees.
type Experiment struct {
	Name    string     `json:"name"`
	Claim   string     `json:"claim"`
	Verdict Conclusion `json:"verdict,omitempty"`
	// Reason is a sentence that explains any verdict but Confirmed.
	Reason string `json:"reason,omitempty"`
	// Method describes the scenario's steps.
	Method  string  `json:"method"`
	Cases   []Case  `json:"cases,omitempty"`
	Seconds float64 `json:"seconds,omitempty"`
}

// Conclusion is an experiment's verdict on its claim.
type Conclusion string

// The conclusions.
const (
	Confirmed Conclusion = "confirmed"
	Refuted   Conclusion = "refuted"
	Undecided Conclusion = "inconclusive"
)

// Case holds the observations under one set of conditions.
type Case struct {
	Label string `json:"label"`
	// Control is set if the case lacks what the claim depends on, so its figures must differ.
	Control bool     `json:"control"`
	Figures []Figure `json:"figures"`
	// Note holds observations without a prediction, such as the broker's error code.
	Note string `json:"note,omitempty"`
	// Setup is set if the case's Lost and Duplicated figures belong in the guarantees table.
	Setup *Setup `json:"setup,omitempty"`
}

// Figure is an observed count and its predicted value.
type Figure struct {
	Name      string `json:"name"`
	Observed  int64  `json:"seen"`
	Predicted int64  `json:"predicted"`
	// IsLowerBound is set if Predicted is a minimum.
	IsLowerBound bool `json:"or_more,omitempty"`
}

// MatchesPrediction reports whether the observed count satisfies the prediction.
func (f Figure) MatchesPrediction() bool {
	return f.Observed == f.Predicted || f.IsLowerBound && f.Observed > f.Predicted
}

// The names of the two figures that decide a delivery guarantee.
const (
	Lost       = "lost"
	Duplicated = "duplicated"
)

// Setup is a producer or consumer configuration: one row of the guarantees table.
type Setup struct {
	Side     Side   `json:"side"`
	Settings string `json:"settings"`
	// FigureAtRisk names the figure that the case's fault puts at risk. A zero in the other figure is no evidence.
	// It is empty if both are at risk.
	FigureAtRisk string `json:"threat,omitempty"`
}

// Side is the kind of client that a Setup configures.
type Side string

// The sides.
const (
	ProducerSide Side = "producer"
	ConsumerSide Side = "consumer"
)
