package cluster

import (
	"math"
	"slices"
	"time"

	"ackbench/bench/config"
	"ackbench/bench/kafka"
	"ackbench/bench/plan"
	"ackbench/bench/schedule"
	"ackbench/workloads/traffic"
)

// The thresholds from which a load is heavy.
const (
	heavyRecordsPerSec  = 50_000
	heavyBytesPerSec    = 10e6
	heavyBytesPerBroker = 1e9
)

// Volume estimates the load of a run, priming included. A figure that nothing limits is +Inf.
type Volume struct {
	// RecordsPerSec and BytesPerSec are the highest rates of any trial or scenario, written or read.
	RecordsPerSec, BytesPerSec float64
	// Bytes is what the producers write, before compression and replication.
	Bytes float64
	// BytesPerBroker is what the broker with the most replicas receives. It is 0 without a cluster.
	BytesPerBroker float64
}

// IsHeavy reports whether the load could disturb a cluster's other users.
func (v Volume) IsHeavy() bool {
	return v.RecordsPerSec >= heavyRecordsPerSec || v.BytesPerSec >= heavyBytesPerSec || v.BytesPerBroker >= heavyBytesPerBroker
}

// Placement says where a run's records are stored.
type Placement struct {
	// BrokerCount is 0 if the cluster is not known.
	BrokerCount int
	// Existing is the topic of --topic. It has no partitions if the run creates its topics.
	Existing kafka.Topic
}

// replicaLayout is the distribution of a trial's replicas over the brokers.
type replicaLayout struct{ partitionCount, replicaCount, maxBrokerReplicas int }

// getLayout assumes that the controller spreads new replicas evenly.
func (p Placement) getLayout(s config.Settings) (layout replicaLayout) {
	if layout.partitionCount = len(p.Existing.Partitions); layout.partitionCount > 0 && s.ExistingTopic {
		perBroker := map[int32]int{}
		for _, partition := range p.Existing.Partitions {
			for _, id := range partition.Replicas {
				perBroker[id]++
				layout.replicaCount++
				layout.maxBrokerReplicas = max(layout.maxBrokerReplicas, perBroker[id])
			}
		}
		return layout
	}
	topicCount := max(s.Topics, 1)
	if workload := s.Workload.Descriptor(); workload.FixedTopicCount > 0 {
		topicCount = workload.WritesPerRecord // a dead-letter topic gets only what the output topic does not
	}
	layout.partitionCount = max(s.Partitions, 1) * topicCount
	layout.replicaCount = layout.partitionCount * max(s.ReplicationFactor, 1)
	layout.maxBrokerReplicas = (layout.replicaCount-1)/max(p.BrokerCount, 1) + 1
	return layout
}

// countDiskReplicas is the most replicas on a disk that the given number of brokers share.
func (l replicaLayout) countDiskReplicas(brokerCount int) float64 {
	return float64(min(l.maxBrokerReplicas*brokerCount, l.replicaCount))
}

// trialVolume is the load of one trial over all shards. A figure that nothing limits is +Inf.
type trialVolume struct {
	recordsPerSec, bytesPerSec, bytes float64
	// duration is the time of the load at its highest rate. It is 0 for a counted trial without a limit.
	duration time.Duration
	// paced is false if the rates are only upper bounds, and exact is false if bytes is only an upper bound.
	paced, exact bool
}

func estimateTrial(step schedule.Step, trafficSpec *traffic.Traffic, maxRate config.Rate) trialVolume {
	rate := trafficSpec.ConvertRate(step.Settings.Rate, step.Peak)
	v := trialVolume{recordsPerSec: math.Inf(1), paced: rate > 0, exact: rate > 0 || step.NumRecords > 0}
	for _, limit := range []float64{rate, trafficSpec.ConvertRate(maxRate, 0)} {
		if limit > 0 {
			v.recordsPerSec = min(v.recordsPerSec, limit)
		}
	}
	recordCount, recordBytes := float64(step.NumRecords), trafficSpec.StoredSize()*float64(step.Settings.Workload.Descriptor().WritesPerRecord)
	if step.NumRecords == 0 {
		v.duration, recordCount = step.LoadDuration(), v.recordsPerSec*step.LoadDuration().Seconds()
		if step.Settings.HasRateProfile() { // recordsPerSec is its peak
			recordCount = traffic.NewTimeline(&step.Settings.Traffic, 1, step.Warmup).CountBefore(v.duration.Seconds()) * v.recordsPerSec
		}
	} else {
		const maxSeconds = 1e9 // three times as long still fits a time.Duration
		v.duration = time.Duration(min(recordCount/v.recordsPerSec, maxSeconds) * float64(time.Second))
	}
	v.bytesPerSec = v.recordsPerSec * recordBytes
	if step.WritesRecords() {
		v.bytes = recordCount * recordBytes
	}
	return v
}

// estimateTrials returns the volume of each step.
func estimateTrials(p *plan.Plan, steps []schedule.Step, payloads traffic.PayloadFiles) ([]trialVolume, error) {
	volumes, trafficSpecs := make([]trialVolume, len(steps)), map[string]*traffic.Traffic{}
	for i, step := range steps {
		key := plan.FormatSettings(step.Settings).Key()
		if trafficSpecs[key] == nil {
			trafficSpec, err := traffic.New(step.Settings, p.Options, payloads)
			if err != nil {
				return nil, err
			}
			trafficSpecs[key] = trafficSpec
		}
		maxRate, err := traffic.DivideMaxRate(step.Settings, step.Scenario, p.Options, payloads)
		if err != nil {
			return nil, err
		}
		volumes[i] = estimateTrial(step, trafficSpecs[key], maxRate)
	}
	return volumes, nil
}

// EstimateVolume adds up the steps and the longest priming, at the heaviest step's rate.
func EstimateVolume(p *plan.Plan, steps []schedule.Step, placement Placement, payloads traffic.PayloadFiles) (Volume, error) {
	volumes, err := estimateTrials(p, steps, payloads)
	if err != nil {
		return Volume{}, err
	}
	_, primingTime := schedule.GetPrimingBounds(p.Options)
	var total, priming, concurrent Volume
	for i, v := range volumes {
		step := steps[i]
		burst := 1.0 // a counted trial that ends within a second never reaches its rate
		if step.NumRecords > 0 && primingTime == 0 && !math.IsInf(v.recordsPerSec, 1) {
			burst = min(float64(step.NumRecords)/v.recordsPerSec, 1)
		}
		copies := burst * float64(max(step.Settings.Groups, 1))
		if !step.FollowsInScenario() {
			concurrent = Volume{}
		}
		concurrent.RecordsPerSec, concurrent.BytesPerSec = concurrent.RecordsPerSec+v.recordsPerSec*copies, concurrent.BytesPerSec+v.bytesPerSec*copies
		total.RecordsPerSec, total.BytesPerSec = max(total.RecordsPerSec, concurrent.RecordsPerSec), max(total.BytesPerSec, concurrent.BytesPerSec)

		layout := placement.getLayout(step.Settings)
		brokerShare := layout.countDiskReplicas(1) / float64(layout.partitionCount)
		total.Bytes, total.BytesPerBroker = total.Bytes+v.bytes, total.BytesPerBroker+v.bytes*brokerShare
		if primingTime > 0 && step.WritesRecords() {
			bytes := v.bytesPerSec * primingTime.Seconds()
			priming.Bytes, priming.BytesPerBroker = max(priming.Bytes, bytes), max(priming.BytesPerBroker, bytes*brokerShare)
		}
	}
	total.Bytes, total.BytesPerBroker = total.Bytes+priming.Bytes, total.BytesPerBroker+priming.BytesPerBroker
	if placement.BrokerCount == 0 {
		total.BytesPerBroker = 0
	}
	return total, nil
}

// AnyWritesRecords reports whether any of the steps produces records.
func AnyWritesRecords(steps []schedule.Step) bool {
	return slices.ContainsFunc(steps, schedule.Step.WritesRecords)
}
