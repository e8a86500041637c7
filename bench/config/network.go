package config

import "time"

// Network holds the round-trip times that the local cluster's proxy emulates.
type Network struct {
	// EmulatedNetwork is not an axis. It is set in every row of a run in which some row has a round-trip time.
	EmulatedNetwork bool
	// ClientRTT is between a client and a broker. BrokerRTT is between two brokers, or a broker and the controller.
	ClientRTT, BrokerRTT time.Duration
}
