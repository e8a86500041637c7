package plan

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"ackbench/bench/config"
)

// The flags of the command fault. They are not options, because a plan must neither set nor save them.
const (
	faultCommandFlag = "fault-command"
	healCommandFlag  = "heal-command"
)

// Faults lists the distinct faults of the rows.
func (p *Plan) Faults() (faults []config.Fault) {
	for _, r := range p.rows {
		if r.Fault.IsSet() && !slices.Contains(faults, r.Fault) {
			faults = append(faults, r.Fault)
		}
	}
	return faults
}

// listRequestedFaults lists the values of --fault, whether or not they apply to a row.
func (p *Plan) listRequestedFaults() (requested []config.FaultDescriptor) {
	for _, text := range p.getDimension("fault").listTexts() {
		if f := config.Fault(text); f.IsSet() {
			requested = append(requested, f.Descriptor())
		}
	}
	return requested
}

// checkFaults prevents an untrusted plan file from running a command or disrupting an external cluster.
func (p *Plan) checkFaults() error {
	e, isExternalCluster := p.merged["fault"], p.HasExternalCluster()
	hasCommandFault := false
	for _, f := range p.listRequestedFaults() {
		hasCommandFault = hasCommandFault || f.RunsCommand
		switch {
		case isExternalCluster && !f.WorksOnAnyCluster:
			return fmt.Errorf("%s %s works only on the local cluster: leave out -b and --command-config, or use %s", e.location, f.Name, describeAnyClusterFaults())
		case e.origin != fromFlag && (isExternalCluster || f.RunsCommand):
			return fmt.Errorf("%s %s would disrupt a cluster, which a file alone may not do: to confirm, add --fault %s", e.location, f.Name, p.getDimension("fault").formatList())
		case f.NeedsOwnTopic && p.Topic != "":
			return fmt.Errorf("--fault %s applies only to topics that the run creates: leave out --topic", f.Name)
		}
	}
	switch {
	case hasCommandFault && p.FaultCommand == "":
		return fmt.Errorf("--fault %s needs --%s, and usually --%s; neither is ever saved", config.UserCommand, faultCommandFlag, healCommandFlag)
	case !hasCommandFault && p.FaultCommand+p.HealCommand != "":
		return fmt.Errorf("--%s and --%s run only under --fault %s: add that", faultCommandFlag, healCommandFlag, config.UserCommand)
	}
	return nil
}

func describeAnyClusterFaults() string {
	var names []string
	for _, f := range config.Faults {
		if f.WorksOnAnyCluster {
			names = append(names, string(f.Name))
		}
	}
	return joinNames(names, "or")
}

// applyFaultDefaults sets a paced rate, one repeat and a duration that covers recovery. They apply to the rows without
// a fault too, so that all rows are comparable.
func (p *Plan) applyFaultDefaults() error {
	requested := p.listRequestedFaults()
	if len(requested) == 0 {
		return nil
	}
	if p.NumRecords > 0 {
		return fmt.Errorf("a fault is injected during a timed trial: use --duration instead of %s", p.merged["num-records"].location)
	}
	if rate := p.getDimension("rate"); rate.origin == fromDefault {
		rate.setValue(p.getDefaultFaultRate().String())
	}
	if p.merged["repeat"].origin == fromDefault {
		p.Repeat = 1
	}
	duration, defaultDuration := p.merged["duration"], time.Duration(0)
	isTooShort := false
	for _, f := range requested {
		defaultDuration, isTooShort = max(defaultDuration, f.DefaultDuration), isTooShort || p.Duration < f.MinDuration
		if p.Duration < f.MinDuration && duration.origin >= p.merged["fault"].origin {
			return fmt.Errorf("%s %s is too short for the fault %s: give it at least %s, or leave it out for %s",
				duration.location, config.FormatDuration(p.Duration), f.Name, config.FormatDuration(f.MinDuration), config.FormatDuration(f.DefaultDuration))
		}
	}
	if duration.origin == fromDefault {
		p.Duration = defaultDuration
	} else if isTooShort {
		p.Duration = defaultDuration
		p.addNote("Trials last %s, because %s leaves no time to recover from a fault.", config.FormatDuration(defaultDuration), duration.location)
	}
	return nil
}

// getDefaultFaultRate returns a rate that a small cluster sustains with one broker down.
func (p *Plan) getDefaultFaultRate() config.Rate {
	const records, bytes = 20_000, 2_000_000
	maxRecordSize := 1
	for _, s := range p.getDimension("record-size").listSettings() {
		maxRecordSize = max(maxRecordSize, s.RecordSize.Max)
	}
	defaultRate := config.Rate{Records: min(records, math.Ceil(bytes/float64(maxRecordSize)))}
	if maxRate := p.MaxRate; !maxRate.IsMax() && maxRate.Records+maxRate.Bytes/float64(maxRecordSize) < defaultRate.Records {
		return maxRate
	}
	return defaultRate
}

// checkFaultsInUse rejects a run that requests faults and would inject none.
func (p *Plan) checkFaultsInUse() error {
	if len(p.listRequestedFaults()) > 0 && len(p.Faults()) == 0 {
		return errors.New(p.merged["fault"].location + " applies to no row: faults apply only " + allowsFaults.description + "; try --rate 20k")
	}
	return nil
}
