package workloads

import (
	"context"
	"errors"
	"testing"

	"ackbench/bench/config"
	"ackbench/bench/result"
)

func TestSharedFaultIsInjectedOnceAndObservedByTheOtherStreams(t *testing.T) {
	injectionCount, observerNotified := 0, make(chan struct{}, 2)
	shared, streams := NewSharedFault(), make([]StreamConfig, 2)
	for i := range streams {
		streams[i].Settings.Fault, streams[i].Settings.Stream = config.LostAcks, config.Stream{Name: "a", ObservesFault: i > 0}
		streams[i].InjectFault = func(_ context.Context, target FaultTarget) (*result.Fault, error) {
			injectionCount++
			target.OnInject()
			<-observerNotified // the observer must learn of the injection before the fault ends
			return &result.Fault{Observed: true, Description: "Dropped."}, nil
		}
		shared.Join(&streams[i])
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := streams[1].InjectFault(cancelled, FaultTarget{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got the error %v without an injection", err)
	}
	go func() { _, _ = streams[0].InjectFault(t.Context(), FaultTarget{OnInject: func() {}}) }()
	fault, err := streams[1].InjectFault(t.Context(), FaultTarget{OnInject: func() { observerNotified <- struct{}{} }})
	if err != nil || injectionCount != 1 || !fault.Observed || !fault.IsConfinedToOtherStream || fault.Description != "In stream a: Dropped." {
		t.Errorf("got %+v and the error %v after %d injections", fault, err, injectionCount)
	}
}
