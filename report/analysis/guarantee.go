package analysis

import (
	"cmp"
	"fmt"
	"slices"

	"ackbench/bench/result"
	"ackbench/report/internal/xslices"
)

// Guarantee is what the confirmed experiments showed about one client configuration.
type Guarantee struct {
	Side     result.Side
	Settings string
	// MaxCounts holds the highest lost and duplicated counts of any experiment. An untested count is absent.
	MaxCounts   map[string]int64
	Experiments []string
	// hasUnconfirmed is set if one of the experiments was not confirmed.
	hasUnconfirmed bool
}

// DeriveGuarantees returns one Guarantee for each client configuration that the experiments tested.
func DeriveGuarantees(experiments []result.Experiment) (found []*Guarantee) {
	for _, e := range experiments {
		for _, c := range xslices.Filter(e.Cases, func(c result.Case) bool { return c.Setup != nil }) {
			i := slices.IndexFunc(found, func(g *Guarantee) bool { return g.Side == c.Setup.Side && g.Settings == c.Setup.Settings })
			if i < 0 {
				i, found = len(found), append(found, &Guarantee{Side: c.Setup.Side, Settings: c.Setup.Settings, MaxCounts: map[string]int64{}})
			}
			found[i].addCase(e, c)
		}
	}
	slices.SortStableFunc(found, func(a, b *Guarantee) int { return cmp.Compare(b.Side, a.Side) }) // producers first
	return found
}

func (g *Guarantee) addCase(e result.Experiment, c result.Case) {
	if e.Verdict != result.Confirmed {
		g.Experiments = append(g.Experiments, fmt.Sprintf("%s (%s)", e.Name, e.Verdict))
		g.hasUnconfirmed = true
		return
	}
	g.Experiments = append(g.Experiments, e.Name)
	for _, f := range c.Figures {
		if f.Name == cmp.Or(c.Setup.FigureAtRisk, f.Name) {
			g.MaxCounts[f.Name] = max(g.MaxCounts[f.Name], f.Observed)
		}
	}
}

// Semantics names a delivery guarantee.
type Semantics string

// The delivery semantics that experiments can show.
const (
	NoGuarantee Semantics = "none"
	NotShown    Semantics = "not shown"
	AtMostOnce  Semantics = "at-most-once"
	AtLeastOnce Semantics = "at-least-once"
	ExactlyOnce Semantics = "exactly-once"
)

// Classify returns the semantics that the counts support. Both loss and duplication must have been tested.
func (g *Guarantee) Classify() Semantics {
	lost, isLossTested := g.MaxCounts[result.Lost]
	duplicated, isDuplicationTested := g.MaxCounts[result.Duplicated]
	switch {
	case lost > 0 && duplicated > 0:
		return NoGuarantee
	case g.hasUnconfirmed || !isLossTested || !isDuplicationTested:
		return NotShown
	case lost > 0:
		return AtMostOnce
	case duplicated > 0:
		return AtLeastOnce
	}
	return ExactlyOnce
}
