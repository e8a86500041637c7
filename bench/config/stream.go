package config

// Stream identifies a row as one of the streams of a plan. It is the zero value in a run without streams.
type Stream struct {
	Name string
	// OtherSettings holds the swept values of the scenario's other streams, by the names of their axes. It gives the
	// row a different key in each scenario.
	OtherSettings map[string]string
	// ObservesFault is set if the scenario's fault is injected into another stream.
	ObservesFault bool
}

// A Scenario is the rows of streams that run at the same time.
type Scenario []Settings
