package cluster

import (
	"testing"

	"ackbench/bench/config"
	"ackbench/bench/result"
	"ackbench/bench/schedule"
	"ackbench/workloads/traffic"
)

func TestOwnRetentionNeverHidesALoss(t *testing.T) {
	for name, c := range map[string]struct {
		audit       result.Audit
		topicConfig map[string]string
		expected    result.Verdict
	}{
		"nothing removed":      {result.Audit{Verdict: result.Held}, nil, result.Held},
		"removed by our limit": {result.Audit{Verdict: result.Held, Removed: 5}, nil, result.Inconclusive},
		"also lost":            {result.Audit{Verdict: result.Broken, Removed: 5, Lost: 1}, nil, result.Broken},
		"the user's limit":     {result.Audit{Verdict: result.Held, Removed: 5}, map[string]string{retentionBytesKey: "1"}, result.Held},
	} {
		MarkUnaudited(&result.Trial{Audit: &c.audit}, config.Settings{TopicConfig: c.topicConfig})
		if c.audit.Verdict != c.expected {
			t.Errorf("%s: verdict %s, expected %s", name, c.audit.Verdict, c.expected)
		}
	}
}

func TestRetentionOutlastsACountedCatchUp(t *testing.T) {
	target := &Target{Info: result.Cluster{Brokers: make([]result.Broker, 1)}}
	// Each rate is 10 records/s, at which the trial takes 10,000 s.
	for _, rate := range []config.Rate{{Records: 10}, {Bytes: 1000}, {PeakFraction: 0.5}} {
		step := schedule.Step{Settings: config.Defaults(), NumRecords: 100_000, Peak: 20}
		step.Settings.Workload, step.Settings.Rate = config.CatchUp, rate
		trafficSpec, err := traffic.New(step.Settings, config.Options{}, nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := target.getRetentionConfig(step, estimateTrial(step, trafficSpec, config.Rate{}), 1)[retentionMsKey]; got != "30000000" {
			t.Errorf("at %v, retention.ms is %s, expected 30000000", rate, got)
		}
	}
}
