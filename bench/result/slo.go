package result

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// SLO is a latency target: conditions that must all hold.
type SLO []Condition

// Condition bounds one percentile of one latency.
type Condition struct {
	// Latency is "ack", "end-to-end", or empty for the trial's primary latency.
	Latency    string
	Percentile float64
	Limit      time.Duration
}

var (
	conditionSeparator = regexp.MustCompile(`,|&&|\band\b`)
	conditionPattern   = regexp.MustCompile(`^(?:(ack|e2e|end[-_]to[-_]end)[\s.:_-]*)?(?:p(\d+(?:\.\d+)?)|max)\s*<=?\s*([\d.]+)\s*(\pL+)$`)
)

// ParseSLO reads a target such as "p99<50ms" or "ack.p99<10ms,e2e.p99.9<1s".
func ParseSLO(text string) (SLO, error) {
	var slo SLO
	for _, part := range conditionSeparator.Split(strings.ToLower(text), -1) {
		condition, ok := parseCondition(strings.TrimSpace(part))
		if !ok {
			return nil, fmt.Errorf("cannot parse the target %q: write it like 'p99<50ms' or 'ack.p99<10ms,e2e.p99.9<1s'", text)
		}
		slo = append(slo, condition)
	}
	return slo, nil
}

func parseCondition(text string) (Condition, bool) {
	match := conditionPattern.FindStringSubmatch(text)
	if match == nil {
		return Condition{}, false
	}
	c := Condition{Latency: match[1], Percentile: 100}
	if c.Latency != "" && c.Latency != "ack" {
		c.Latency = "end-to-end"
	}
	if match[2] != "" {
		c.Percentile, _ = strconv.ParseFloat(match[2], 64) // the pattern admits only numbers
	}
	limit, err := time.ParseDuration(match[3] + match[4])
	c.Limit = limit
	return c, err == nil && limit > 0 && c.Percentile > 0 && c.Percentile <= 100
}

func (c Condition) String() string {
	return fmt.Sprintf("%s < %v", c.Name(), c.Limit)
}

// Name returns the statistic that the condition bounds, such as "ack P99".
func (c Condition) Name() string {
	name := fmt.Sprintf("P%v", c.Percentile)
	if c.Percentile == 100 {
		name = "max"
	}
	return strings.TrimSpace(c.Latency + " " + name)
}

// selectHistogram returns the histogram that the condition bounds, or nil if the trial did not measure it.
func (c Condition) selectHistogram(t *Trial) *Histogram {
	switch {
	case c.Latency == "ack":
		return t.Latency.Ack
	// Ack latency is no substitute for the end-to-end latency of consumers that read nothing.
	case c.Latency == "end-to-end", t.Consumption != nil && t.CatchUp == nil:
		return t.Latency.EndToEnd
	default:
		return t.PrimaryLatency()
	}
}

// FindViolations describes each way in which a trial violated the SLO: the conditions that do not hold, then its Failures.
func (s SLO) FindViolations(t Trial) ([]string, error) {
	violations, err := s.CheckLatency(&t)
	if err != nil {
		return nil, err
	}
	for _, failure := range t.Failures() {
		violations = append(violations, failure.Description)
	}
	return violations, nil
}

// CheckLatency describes each condition that does not hold for the trial's histograms.
func (s SLO) CheckLatency(t *Trial) ([]string, error) {
	var violations []string
	for _, c := range s {
		saved := c.selectHistogram(t)
		if saved == nil {
			violations = append(violations, c.Name()+" was not measured")
			continue
		}
		h, err := saved.Decode()
		if err != nil {
			return nil, err
		}
		if actual := Percentile(h, c.Percentile); actual >= c.Limit.Seconds()*1000 {
			violations = append(violations, fmt.Sprintf("%s was %.1f ms, not under %v", c.Name(), actual, c.Limit))
		}
	}
	return violations, nil
}
