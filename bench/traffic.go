package bench

import (
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"

	"ackbench/bench/config"
	"ackbench/bench/plan"
	"ackbench/bench/schedule"
	"ackbench/workloads/traffic"
)

// shardLoad is one shard's part of a step's load. rate and maxRate are in records/s, or 0 for no limit.
type shardLoad struct {
	trafficSpec   *traffic.Traffic
	rate, maxRate float64
}

// newShardLoad divides the rates among the shards before it converts them to records/s, because the size of
// monotonic values depends on a shard's own rate. The record counts in options are already the shard's.
func newShardLoad(step schedule.Step, options config.Options, shardCount int, payloads traffic.PayloadFiles) (load shardLoad, err error) {
	settings, divisor := step.Settings, float64(shardCount)
	for _, rate := range []*config.Rate{&settings.Rate, &options.MaxRate} {
		rate.Records, rate.Bytes = rate.Records/divisor, rate.Bytes/divisor
	}
	options.Peak = step.Peak / divisor
	if load.trafficSpec, err = traffic.New(settings, options, payloads); err != nil {
		return load, err
	}
	load.rate, load.maxRate = load.trafficSpec.ConvertRate(settings.Rate, options.Peak), load.trafficSpec.ConvertRate(options.MaxRate, 0)
	if load.maxRate > 0 {
		load.rate = min(load.rate, load.maxRate) // a percentage above 100% may ask for more
	}
	return load, nil
}

// checkTraffic fails if the traffic settings of a row are invalid. It adds a note about each payload file to p.
func checkTraffic(p *plan.Plan, payloads traffic.PayloadFiles) error {
	for _, row := range p.Rows() {
		trafficSpec, err := traffic.New(row, p.Options, payloads)
		if err != nil {
			return err
		}
		if maxRate := trafficSpec.ConvertRate(p.MaxRate, 0); maxRate > 0 && trafficSpec.ConvertRate(row.Rate, p.Peak) > maxRate && row.Stream.Name == "" {
			if row.HasRateProfile() {
				return fmt.Errorf("--rate-profile peaks at %s, above --max-rate %s: scale it down with --rate, or raise --max-rate", row.Rate, p.MaxRate)
			}
			return fmt.Errorf("--rate %s is above --max-rate %s: lower --rate or raise --max-rate", row.Rate, p.MaxRate)
		}
		if row.PayloadFile == "" {
			continue
		}
		if note := payloads.Describe(row.PayloadFile); !slices.Contains(p.Notes, note) {
			p.Notes = append(p.Notes, note)
		}
	}
	for _, scenario := range p.Scenarios() {
		if _, err := traffic.DivideMaxRate(scenario[0], scenario, p.Options, payloads); err != nil {
			return err
		}
	}
	return nil
}

// checkMemory fails if the producers of a row could not each hold their largest record in this process.
func checkMemory(p *plan.Plan, payloads traffic.PayloadFiles) error {
	return checkMemoryLimit(p, payloads, getMemoryLimit())
}

func checkMemoryLimit(p *plan.Plan, payloads traffic.PayloadFiles, limit uint64) error {
	for _, scenario := range p.Scenarios() {
		if err := checkRowsFitMemory(scenario, p, payloads, limit); err != nil {
			return fmt.Errorf("with the streams before it, %w", err)
		}
	}
	for _, row := range p.Rows() {
		if err := checkRowsFitMemory([]config.Settings{row}, p, payloads, limit); err != nil {
			return err
		}
	}
	return nil
}

// checkRowsFitMemory checks rows that run at the same time.
func checkRowsFitMemory(rows []config.Settings, p *plan.Plan, payloads traffic.PayloadFiles, limit uint64) error {
	var required uint64
	for _, row := range rows {
		trafficSpec, err := traffic.New(row, p.Options, payloads)
		if err != nil {
			return err
		}
		// There is one original, and each producer rounds its batch buffer up to a power of two.
		size := uint64(trafficSpec.MaxEncodedSize())
		if required += size * uint64(1+2*row.Producers); required > limit {
			return fmt.Errorf("a record of %s needs up to %s of memory with --producers %d, and the machine's memory or ulimit -v allows %s: send smaller records or lower --producers",
				humanize.IBytes(size), humanize.IBytes(required), row.Producers, humanize.IBytes(limit))
		}
	}
	return nil
}
