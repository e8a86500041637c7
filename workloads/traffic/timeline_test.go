package traffic

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"ackbench/bench/audit"
	"ackbench/bench/config"
)

// generateProfile returns ramps, steps and periods of rate 0.
func generateProfile(random *rand.Rand) config.RateProfile {
	for {
		profile, at := config.RateProfile{}, time.Duration(0)
		for range 2 + random.IntN(8) {
			at += time.Duration(random.IntN(4)) * 700 * time.Millisecond
			profile = append(profile, config.RatePoint{At: at, Rate: config.Rate{Records: float64(random.IntN(2) * random.IntN(20) * 100)}})
		}
		if profile.Validate() == nil {
			return profile
		}
	}
}

func TestScheduledCountsEqualTheIntegralOfTheProfile(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		profile, isPoisson := generateProfile(random), seed%2 == 1
		shardCount, producerCount := 1+random.IntN(3), 1+random.IntN(4)
		rateFactor, timeFactor, warmup := 0.5+random.Float64(), 1/float64(1+random.IntN(2)), time.Duration(random.IntN(2))*time.Second
		settings := &config.Traffic{RateProfile: profile, ProfileDuration: time.Duration(timeFactor * float64(profile.GetDuration()))}
		timeline := NewTimeline(settings, rateFactor*profile.FindPeak().Records/float64(shardCount), warmup)
		var schedules []*schedule
		for index := range shardCount * producerCount {
			var arrivals *rand.Rand
			if isPoisson {
				arrivals = rand.New(rand.NewPCG(seed, uint64(index)+1))
			}
			schedules = append(schedules, newSchedule(timeline, index%producerCount, producerCount, arrivals))
		}

		count, integral := 0.0, rateFactor*profile[0].Rate.Records*warmup.Seconds()
		previous := config.RatePoint{Rate: profile[0].Rate}
		for i, point := range profile {
			increase := rateFactor * (previous.Rate.Records + point.Rate.Records) / 2 * timeFactor * (point.At - previous.At).Seconds()
			end, countBefore := audit.ToMicros(warmup+time.Duration(timeFactor*float64(point.At))), count
			for _, s := range schedules {
				expectedCount, earliest := count+float64(s.countRemaining(end)), s.earliestTimeAfter(s.countRemaining(end))
				for ; s.nextTime() < end; count++ {
					scheduledAt := s.nextTime()
					if s.advance(); s.nextTime() < scheduledAt {
						t.Fatalf("seed %d, %v: %d follows %d", seed, profile, s.nextTime(), scheduledAt)
					}
				}
				if !isPoisson && (count != expectedCount || earliest != s.nextTime()) {
					t.Fatalf("seed %d, %v: %v records until %d, predicted %v until %d", seed, profile, count, s.nextTime(), expectedCount, earliest)
				}
			}
			if increase == 0 && i > 0 && count != countBefore {
				t.Fatalf("seed %d, %v: %v records at rate 0 before point %d", seed, profile, count-countBefore, i)
			}
			integral, previous = integral+increase, point
			low, high := integral-0.01, integral+float64(shardCount) // each shard rounds up
			if isPoisson {
				low, high = integral-5*math.Sqrt(integral), integral+5*math.Sqrt(integral)
			}
			expectBetween(t, fmt.Sprintf("seed %d, %v: records before point %d", seed, profile, i), count, low, high)
		}
	}
}

func TestRampSchedulesEachRecordAtItsIntegral(t *testing.T) {
	ramp := &config.Traffic{RateProfile: config.RateProfile{{}, {At: 10 * time.Second, Rate: config.Rate{Records: 20}}}}
	s := newSchedule(NewTimeline(ramp, 20, 0), 0, 1, nil)
	for index := range 100 { // the integral is the square of the time
		expected := math.Sqrt(float64(index)) * 1e6
		expectBetween(t, "scheduled time", float64(s.nextTime()), expected-1, expected+1)
		s.advance()
	}
}

func TestOutlineListsSegmentsAndBursts(t *testing.T) {
	profile, _ := config.ParseRateProfile("0s:100,4s:100,4s:900,6s:900,6s:100,8s:100,10s:0")
	outline := NewTimeline(&config.Traffic{RateProfile: profile}, 900, time.Second).Outline(1, 10)
	var actual string
	for _, segment := range outline.Segments {
		actual += fmt.Sprintf("%v-%v:%.0f ", segment.From, segment.Until, segment.OfferedRate)
	}
	if actual += fmt.Sprint(outline.Bursts); actual != "0-4:100 4-6:900 6-8:100 8-9:75 [{4 6 900 0 false}]" {
		t.Errorf("got %s", actual)
	}

	profile = nil
	for second := range 1001 {
		profile = append(profile, config.RatePoint{At: time.Duration(second) * time.Second, Rate: config.Rate{Records: float64(second % 50)}})
	}
	outline = NewTimeline(&config.Traffic{RateProfile: profile}, 49, 0).Outline(0, 1000)
	if len(outline.Segments) != maxSegments || outline.Segments[maxSegments-1].Until != 1000 || len(outline.Bursts) != maxBursts || len(outline.Offered) > 240 {
		t.Errorf("got segments %+v, %d bursts and %d points", outline.Segments, len(outline.Bursts), len(outline.Offered))
	}
}
