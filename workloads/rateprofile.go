package workloads

import (
	"context"

	"ackbench/bench/audit"
	"ackbench/bench/metrics"
	"ackbench/workloads/traffic"
)

// getTimeline returns the offered rate of a paced stream over time.
func (c *StreamConfig) getTimeline() traffic.Timeline {
	return traffic.NewTimeline(&c.Settings.Traffic, c.Rate, c.Options.Warmup)
}

// measureProfile makes the meter measure the segments of the stream's rate profile, if it has one.
func (l *load) measureProfile() {
	if env := l.env; env.Settings.HasRateProfile() {
		timeline, window := env.getTimeline(), env.getWindow()
		plannedWait := audit.ToMicros(env.Settings.Linger + env.getFetchDelay() + env.Settings.ProcessingTime.Max)
		l.meter.MeasureProfile(timeline.Outline(window.From.Seconds(), window.Until.Seconds()), timeline.CountBefore, plannedWait)
	}
}

// waitForProfileEnd lets a rate profile that ends at rate 0 run its whole length.
func (l *load) waitForProfileEnd(ctx context.Context) error {
	if !l.env.Settings.HasRateProfile() {
		return nil
	}
	return sleepUntil(ctx, l.clock, l.meter.Window().Until)
}

// applyProfile adds the rate profile, if there is one, to the trial, whose offered rate is then its mean.
func (l *load) applyProfile(s *metrics.Snapshot, consumerLag int64) {
	if l.trial.RateProfile = s.RateProfile; s.RateProfile == nil {
		return
	}
	// The meter has no latency of the records that were abandoned. They are the newest, so they follow the last burst.
	if bursts := s.RateProfile.Bursts; len(bursts) > 0 && s.Records.Unsent+consumerLag > 0 {
		last := &bursts[len(bursts)-1]
		last.RecoverySeconds, last.Recovered = max(s.Seconds-last.Until, 0), false
	}
	window := l.meter.Window()
	l.trial.OfferedRate = l.env.getTimeline().ComputeMeanRate(window.From.Seconds(), window.Until.Seconds())
	// A backlog that drains in an idle period at the end of the window is not saturation.
	s.Producers.DrainSeconds = min(s.Producers.DrainSeconds, (l.endedAt - window.Until).Seconds())
	s.Consumers.DrainSeconds = min(s.Consumers.DrainSeconds, (l.stoppedAt - window.Until).Seconds())
}
