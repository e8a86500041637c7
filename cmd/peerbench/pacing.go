package main

import (
	"fmt"
	"sync"
	"time"

	"gonum.org/v1/gonum/stat"

	"ackbench/bench/kafkatest/discard"
)

func runPacingSuite(b *benchmark) {
	for _, rate := range []float64{10, 1e3, 10e3, 100e3, 1e6} {
		var rateErrors, lateness, cores samples
		for range b.rounds {
			arrivals := arrivalLog{startedAt: time.Now(), totals: []float64{0}}
			b.withDiscardCluster(discard.Config{OnProduce: arrivals.addRequest}, false, func(cluster targetCluster, _ *discard.Broker) {
				_, trial := cluster.produceWithAckbench(loadConfig{rate: rate}.withDefaults(), 3*b.duration)
				lateness, cores = append(lateness, trial.Latency.Lateness.P99), append(cores, 100*trial.Generator.Cores)
			})
			rateErrors = append(rateErrors, 100*(arrivals.estimateRate()/rate-1))
		}
		fmt.Printf("%9.0f records/s: off by %v%%; P99 lateness %v ms; %v%% of a core\n", rate, rateErrors, lateness, cores)
	}
}

// arrivalLog holds the brokers' cumulative record count at each Produce request, timed by the brokers' clock.
type arrivalLog struct {
	mu              sync.Mutex
	startedAt       time.Time
	seconds, totals []float64
}

func (a *arrivalLog) addRequest(records int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.seconds, a.totals = append(a.seconds, time.Since(a.startedAt).Seconds()), append(a.totals, a.totals[len(a.totals)-1]+float64(records))
}

func (a *arrivalLog) estimateRate() float64 {
	_, slope := stat.LinearRegression(a.seconds, a.totals[1:], nil, false)
	return slope
}
