package plan

import (
	"maps"
	"math"
	"slices"
	"time"

	"go.yaml.in/yaml/v3"

	"ackbench/bench/config"
)

// An ombLoad has a constant rate in records/s or a profile. With neither, it is the highest rate.
type ombLoad struct {
	rate             float64
	profile          config.RateProfile
	warmup, duration time.Duration
}

// writeFraction writes the rate of a stream that has a fraction of the load.
func (l ombLoad) writeFraction(stream *Draft, fraction float64) {
	scale := func(rate float64) config.Rate { return config.Rate{Records: math.Round(rate*fraction*1000) / 1000} }
	if l.profile == nil {
		stream.Set("rate", scale(l.rate).String())
		return
	}
	profile := slices.Clone(l.profile)
	for i := range profile {
		profile[i].Rate = scale(profile[i].Rate.Records)
	}
	stream.Set(rateProfileFlag, profile.String())
}

func (f *ombFile) parseMinutes(key string, node *yaml.Node) time.Duration {
	minutes := f.parseNumber(key, node)
	if minutes > config.MaxProfileDuration.Minutes() {
		f.fail(node, "%s is more than 30 days, the limit of a trial", key)
		return 0
	}
	return time.Duration(minutes * float64(time.Minute)).Round(time.Millisecond)
}

func (m *ombImport) readLoad() ombLoad {
	f := m.workload
	l := ombLoad{rate: f.readNumber("producerRate"), warmup: time.Minute, duration: f.parseMinutes("testDurationMinutes", f.readNode("testDurationMinutes"))}
	if node := f.readNode("warmupDurationMinutes"); node != nil {
		l.warmup = f.parseMinutes("warmupDurationMinutes", node)
	}
	switch stages := f.readStages(); {
	case stages != nil:
		l.rate, l.profile, l.duration = 0, stages, stages.GetDuration()
	case l.duration == 0:
		f.fail(nil, "testDurationMinutes must be above 0, since a trial cannot run without end")
	case f.has("producerRateList"):
		l.rate, l.profile = 0, m.readRateList(l.warmup, l.duration)
	case l.rate == 0:
		m.addDifference("producerRate 0: rate max measures the peak throughput. To search for a sustainable rate, use ackbench capacity.")
	}
	if l.profile != nil && l.warmup > 0 {
		m.addDifference("The warm-up's changes of rate: it has the first rate of the profile.")
	}
	return l
}

// readStages returns a profile in which each stage ramps from the previous target to its own. The first is constant.
func (f *ombFile) readStages() (profile config.RateProfile) {
	const key, shape = "stages", "a list in which each entry has durationMinutes and targetRate"
	for _, stage := range f.listItems(key, f.readNode(key), yaml.SequenceNode, shape) {
		const maxFieldCount = 10 // aliases can repeat a large entry
		var fields map[string]*yaml.Node
		if stage.Kind == yaml.MappingNode && len(stage.Content) <= 2*maxFieldCount {
			fields = indexMapping(stage)
		}
		if fields["durationMinutes"] == nil || fields["targetRate"] == nil {
			f.fail(stage, "%s must be %s", key, shape)
			return nil
		}
		point := config.RatePoint{Rate: config.Rate{Records: f.parseNumber("targetRate", fields["targetRate"])}}
		if profile == nil {
			profile = append(profile, point)
		}
		if point.At = profile.GetDuration() + f.parseMinutes("durationMinutes", fields["durationMinutes"]); point.At > config.MaxProfileDuration {
			f.fail(stage, "%s last more than 30 days, the limit of a trial", key)
			return nil
		}
		profile = append(profile, point)
	}
	return profile
}

// readRateList returns the measured part of producerRateList, whose points repeat every 24 hours.
func (m *ombImport) readRateList(warmup, duration time.Duration) config.RateProfile {
	const key, shape = "producerRateList", "a list of [hour, minute, rate] or of [minutes, rate], within 24 hours"
	f, node := m.workload, m.workload.readNode(key)
	rates, start := map[time.Duration]float64{}, warmup
	entries := f.listItems(key, node, yaml.SequenceNode, shape)
	for _, entry := range entries {
		items := f.listItems(key, entry, yaml.SequenceNode, shape)
		if len(items) < 2 || len(items) > 3 || len(items) != len(entries[0].Content) {
			f.fail(entry, "%s must be %s", key, shape)
			return nil
		}
		minutes := f.parseCount(key, items[len(items)-2])
		if len(items) == 3 {
			minutes, start = minutes+60*f.parseCount(key, items[0]), 0
			m.addDifference("%s's times of day: the profile starts at 00:00, whenever the run does.", key)
		}
		if minutes > int(day.Minutes()) {
			f.fail(entry, "%s must be %s", key, shape)
		}
		rates[time.Duration(minutes)*time.Minute%day] = f.parseNumber(key, items[len(items)-1])
	}
	if len(rates) == 0 {
		f.fail(node, "%s must be %s", key, shape)
		return nil
	}
	return unrollDailyRates(rates, start, duration)
}

// unrollDailyRates returns the profile of duration that begins at start, which counts from the first day's 00:00.
func unrollDailyRates(rates map[time.Duration]float64, start, duration time.Duration) (profile config.RateProfile) {
	times := slices.Sorted(maps.Keys(rates))
	getPoint := func(index int) config.RatePoint { // index 0 is on the day before the first
		at := times[index%len(times)]
		return config.RatePoint{At: at + time.Duration(index/len(times)-1)*day - start, Rate: config.Rate{Records: rates[at]}}
	}
	for index := 1; len(profile) == 0 || profile.GetDuration() < duration; index++ {
		previous, next := getPoint(index-1), getPoint(index)
		interpolate := func(at time.Duration) config.RatePoint {
			fraction := float64(at-previous.At) / float64(next.At-previous.At)
			return config.RatePoint{At: at, Rate: config.Rate{Records: previous.Rate.Records + fraction*(next.Rate.Records-previous.Rate.Records)}}
		}
		if next.At <= 0 {
			continue
		} else if profile == nil {
			profile = append(profile, interpolate(0))
		}
		profile = append(profile, interpolate(min(next.At, duration)))
	}
	return profile
}
