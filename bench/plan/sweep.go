package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"ackbench/bench/config"
	"ackbench/bench/result"
)

// MaxTrials limits the number of rows times repeats in a sweep.
const MaxTrials = 10_000

// A dimension is an axis with the values that a run sweeps.
type dimension struct {
	axis
	values []value[config.Settings]
	origin origin
}

func (d *dimension) listTexts() []string {
	texts := make([]string, len(d.values))
	for i, v := range d.values {
		texts[i] = v.text
	}
	return texts
}

func (d *dimension) formatList() string   { return strings.Join(d.listTexts(), ",") }
func (d *dimension) has(text string) bool { return slices.Contains(d.listTexts(), text) }

// listSettings returns the base settings with each of the dimension's values.
func (d *dimension) listSettings() []config.Settings {
	rows := slices.Repeat([]config.Settings{getBaseSettings()}, len(d.values))
	for i, v := range d.values {
		v.assign(&rows[i])
	}
	return rows
}

// setValue replaces the values with text, which must be valid.
func (d *dimension) setValue(text string) {
	v, _ := d.parse(text)
	d.values = []value[config.Settings]{v}
}

func (p *Plan) getDimension(name string) *dimension {
	return p.dimensions[slices.IndexFunc(p.dimensions, func(d *dimension) bool { return d.name == name })]
}

// A row is one combination. valueIndexes holds the index of its value in each dimension. It is 0 for the mode
// dimensions and for those that do not apply, so that sorting by it keeps the modes adjacent.
type row struct {
	config.Settings
	valueIndexes []int
}

// walkCombinations visits each combination with a valid mode until visit returns false. It branches only on the
// dimensions that apply, so its cost is proportional to the number of visits.
func (p *Plan) walkCombinations(visit func(*config.Settings, []int) bool) {
	valueIndexes := make([]int, len(p.dimensions))
	var descend func(s config.Settings, depth int) bool
	descend = func(s config.Settings, depth int) bool {
		if depth == len(p.dimensions) {
			return !p.includesMode(&s) || visit(&s, valueIndexes)
		}
		d := p.dimensions[depth]
		valueIndexes[depth] = 0
		switch {
		case d.group != groupMode && getModeIndex(&s) < 0:
			return true
		case !d.applies.matches(&s):
			return descend(s, depth+1)
		}
		for i, v := range d.values {
			if v.assign(&s); d.group != groupMode {
				valueIndexes[depth] = i
			}
			if !descend(s, depth+1) {
				return false
			}
		}
		return true
	}
	start := getBaseSettings()
	start.ExistingTopic, start.MonotonicPayload = p.Topic != "", p.PayloadMonotonic
	start.EmulatedNetwork, start.Cluster = p.EmulatesNetwork(), p.Clusters()[0].Name
	start.Stream = p.baseStream
	descend(start, 0)
}

// checkTrialCount enforces MaxTrials without building the rows. It stops counting at the limit.
func (p *Plan) checkTrialCount() error {
	trialCount := 0
	p.walkCombinations(func(*config.Settings, []int) bool {
		trialCount += p.Repeat
		return trialCount <= MaxTrials
	})
	if trialCount <= MaxTrials {
		return nil
	}
	factors := []string{fmt.Sprintf("modes: %d", len(p.listModes()))}
	for _, d := range p.dimensions {
		if d.group != groupMode && len(d.values) > 1 {
			factors = append(factors, fmt.Sprintf("%s: %d", d.name, len(d.values)))
		}
	}
	return fmt.Errorf("the sweep has more than %d trials, the limit (%s, repeats: %d): sweep fewer values, or split it into several runs",
		MaxTrials, strings.Join(factors, ", "), p.Repeat)
}

// buildRows builds the valid, distinct rows. brokerCount is 0 if it is not known yet.
func (p *Plan) buildRows(brokerCount int) error {
	var rows []row
	p.walkCombinations(func(s *config.Settings, valueIndexes []int) bool {
		resolved := *s
		if !s.ExistingTopic {
			if len(p.BrokerCounts) > 0 { // every broker of the largest cluster leads a partition
				resolved.Partitions = resolveAuto(*s, slices.Max(p.BrokerCounts)).Partitions
			}
			resolved.ReplicationFactor = cmp.Or(s.ReplicationFactor, p.TopicPolicy.Replicas)
			resolved.MinInSyncReplicas = cmp.Or(s.MinInSyncReplicas, p.TopicPolicy.MinInSync)
		}
		rows = append(rows, row{resolveAuto(resolved, brokerCount), slices.Clone(valueIndexes)})
		return true
	})
	slices.SortStableFunc(rows, func(a, b row) int {
		return cmp.Or(slices.Compare(a.valueIndexes, b.valueIndexes), getModeIndex(&a.Settings)-getModeIndex(&b.Settings))
	})

	var skippedRows []row
	var violations []validationError
	seen := map[string]bool{}
	rows = slices.DeleteFunc(rows, func(r row) bool {
		violation, isInvalid := validateRow(&r.Settings)
		if isInvalid && !seen[violation.rule] {
			seen[violation.rule], violations = true, append(violations, violation)
		}
		if isInvalid {
			skippedRows = append(skippedRows, r)
		}
		identity := fmt.Sprintf("%#v", r.Settings) // auto may resolve to a value that is also listed
		isDuplicate := seen[identity]
		seen[identity] = true
		return isInvalid || isDuplicate
	})
	switch {
	case len(rows) == 0 && len(violations) == 0:
		return p.newModeConflictError()
	case len(rows) == 0:
		// The last violation is the most informative: the first may come only from the default rate max.
		return errors.New(violations[len(violations)-1].message)
	}
	for _, violation := range violations {
		p.addNote("Some rows are skipped, because %s.", violation.message)
	}
	p.rows, p.skippedRows = rows, skippedRows
	return nil
}

// Rows returns the valid, distinct rows. The mode varies fastest, in the order of config.Modes.
func (p *Plan) Rows() []config.Settings {
	rows := make([]config.Settings, len(p.rows))
	for i, r := range p.rows {
		rows[i] = r.Settings
	}
	return rows
}

// HasClientRack reports whether the consumers of any row have a --client-rack.
func (p *Plan) HasClientRack() bool {
	return slices.ContainsFunc(p.rows, func(r row) bool { return r.ClientRack != "" })
}

// ResolveForCluster resolves auto for brokerCount brokers, and validates the rows again.
func (p *Plan) ResolveForCluster(brokerCount int) error {
	if p.streams != nil {
		return p.resolveStreamsForCluster(brokerCount)
	}
	if brokerCount = slices.Min(append([]int{brokerCount}, p.BrokerCounts...)); brokerCount < 1 {
		return errors.New("the cluster has no brokers")
	}
	for _, s := range p.getDimension("replication-factor").listSettings() {
		if s.ReplicationFactor > brokerCount && p.Topic == "" {
			return fmt.Errorf("a replication factor of %d needs as many brokers, and the cluster has %d: lower --replication-factor, or start the brokers that are down",
				s.ReplicationFactor, brokerCount)
		}
	}
	return p.buildRows(brokerCount)
}

// Axes describes each setting that some row saves, with its values in the order given.
func (p *Plan) Axes() []result.Axis {
	if p.streams != nil {
		return p.listStreamAxes()
	}
	var described []result.Axis
	for i, d := range p.dimensions {
		var values []string
		indexByText := map[string]int{}
		for j := range p.rows {
			r := &p.rows[j]
			if !d.applies.matches(&r.Settings) {
				continue
			}
			text := d.format(&r.Settings)
			if _, ok := indexByText[text]; !ok {
				indexByText[text], values = r.valueIndexes[i], append(values, text)
			}
		}
		slices.SortStableFunc(values, func(a, b string) int { return indexByText[a] - indexByText[b] })
		saved := result.Axis{Name: d.name, Label: d.label, Unit: d.unit, Values: values}
		if d.isOptional {
			saved.Default = d.defaultValue
		}
		if len(values) > 0 && (!d.isOptional || !slices.Equal(values, []string{d.defaultValue})) {
			described = append(described, saved)
		}
	}
	return described
}
