// Package plan resolves flags, plan files and client properties into the rows of a sweep.
//
// Every setting of a trial is an axis: one field of config.Settings and one entry of the table in axes.go, from
// which its flag, help, plan key, saved value and label are derived.
package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"ackbench/bench/config"
	"ackbench/bench/result"
)

// Sources are the inputs with lower precedence than the command line and --plan.
type Sources struct {
	// Saved is the path of a saved run's plan, for --baseline and --resume.
	Saved string
	// Client holds the client properties that are neither secret nor connection settings: those of the connection
	// file, overridden by the command line's.
	Client map[string]string
}

// Plan is a resolved and validated run.
type Plan struct {
	config.Options
	// Notes are sentences that explain where the run differs from what the user may expect.
	Notes []string
	// IgnoredProperties lists the client settings that affect results and are not honoured, as "key=value is not honoured: why".
	IgnoredProperties []string
	// ClientValues holds the canonical value that the client properties give each axis, by flag name,
	// whether or not the run uses it.
	ClientValues map[string]string
	// IsPerfTest is set if the command line is one of kafka-producer-perf-test, whose defaults then apply.
	IsPerfTest bool
	// PrintMetrics and ReportingInterval are kafka-producer-perf-test's output flags. ReportingInterval is 0 unless it
	// was given.
	PrintMetrics      bool
	ReportingInterval time.Duration

	// TopicPolicy holds the values that the cluster requires of new topics, or 0. ResolveForCluster uses them for auto.
	TopicPolicy struct{ Replicas, MinInSync int }

	// BrokerCounts has the size of each of several clusters, so that ResolveForCluster gives them all the same rows.
	BrokerCounts []int

	namedClusters []Cluster
	// clusterName is set in the Plan of a named Cluster.
	clusterName        string
	merged, clientFile layer
	profileNotes       []string
	dimensions         []*dimension
	rows, skippedRows  []row

	streams   []stream
	scenarios []config.Scenario
	// otherStreamAxes describes the keys of config.Stream.OtherSettings.
	otherStreamAxes []result.Axis
	// faultStream names the stream into which a fault is injected.
	faultStream string
	// baseStream is set in the Plan of a stream.
	baseStream config.Stream
}

// maxConfigKeys bounds --topic-config, well above the number of settings that a topic has.
const maxConfigKeys = 100

// Resolve builds the Plan. The precedence is flags, plan file, saved run, connection file, defaults. Every error is a
// usage error.
func (f *Flags) Resolve(sources Sources) (*Plan, error) {
	p := &Plan{}
	if err := p.mergeSources(f, sources); err != nil {
		return nil, err
	}
	resolve := p.resolveSweep
	if p.merged.has(streamsKey) {
		resolve = p.resolveStreams
	}
	if err := resolve(); err != nil {
		return nil, err
	}
	p.noteRepeatedFlags(f)
	p.notePerfTestDefaults(f)
	return p, nil
}

// runSteps calls each of steps until one fails.
func runSteps(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// resolveSweep completes a plan without streams.
func (p *Plan) resolveSweep() error {
	if err := runSteps(p.readClusters, p.readOptions, p.applyModeList, p.readAxes, p.resolvePayload, p.resolveTrialLength, p.checkTopic, p.checkClusters,
		p.checkBrokerMetrics, p.checkNetwork, p.checkFaults, p.applyFaultDefaults, p.applyProfileDefaults, p.resolveRows, p.checkFaultsInUse); err != nil {
		return err
	}
	p.noteUnusedSettings()
	p.noteUnusedModeValues()
	p.noteUnsavedSecrets()
	return nil
}

// resolveRows reconciles the dimensions with each other, and builds the rows for a cluster of unknown size.
func (p *Plan) resolveRows() error {
	p.expandModeAxes()
	p.noteOverriddenFileValues()
	p.resetIdempotenceConflicts()
	p.adjustDefaultTimeouts()
	if err := p.checkTrialCount(); err != nil {
		return err
	}
	return p.buildRows(0)
}

// mergeSources reads the layer of each origin and merges them into p.merged.
func (p *Plan) mergeSources(f *Flags, sources Sources) error {
	input, err := f.readInputs(sources.Saved)
	if err != nil {
		return err
	}
	p.Properties = input.properties
	p.FaultCommand, _ = f.getLastValue(faultCommandFlag)
	p.HealCommand, _ = f.getLastValue(healCommandFlag)
	if err := p.parseBrokerMetrics(f.values[brokerMetricsFlag].texts); err != nil {
		return err
	}
	client := maps.Clone(sources.Client)
	maps.DeleteFunc(client, func(key, _ string) bool { _, typed := p.Properties[key]; return typed })
	if p.clientFile, err = p.readProperties(client, fromClientFile); err != nil {
		return err
	}
	properties, err := p.readProperties(p.Properties, fromProperty)
	if err != nil {
		return err
	}
	p.noteUnknownProperties(sources.Client)
	p.noteOverriddenProperties(properties, input.flags)
	p.ClientValues = resolveClientValues(client, p.Properties)
	var toolDefaults layer
	if p.IsPerfTest = f.findPerfTestFlag() != ""; p.IsPerfTest {
		toolDefaults = newPerfTestLayer()
		mode, isOnCommandLine := inferJavaMode(p.clientFile, properties, input.flags)
		if isOnCommandLine {
			maps.Copy(properties, newModeLayer(mode, fromProperty))
		} else {
			maps.Copy(toolDefaults, newModeLayer(mode, fromPerfTest))
		}
	} else {
		p.removeModeProperties(p.clientFile)
	}
	p.merged = mergeLayers(p.clientFile, toolDefaults, input.saved, input.plan, properties, input.flags)
	return p.readPerfTestOutput(f)
}

// getEntry returns the merged entry for a setting, or one with defaultValue if there is none.
func (p *Plan) getEntry(name, defaultValue string) entry {
	if e, ok := p.merged[name]; ok {
		return e
	}
	return entry{texts: []string{defaultValue}, location: "--" + name}
}

func (p *Plan) readOptions() error {
	for _, o := range options {
		e := p.getEntry(o.name, o.defaultValue)
		if e.origin == fromDefault && o.defaultValue == "" {
			continue
		}
		v, err := o.parseEntry(e)
		if err != nil {
			return err
		}
		v.assign(&p.Options)
	}
	return p.readBrokerConfig()
}

func (p *Plan) readAxes() error {
	all := slices.Clone(axes)
	keys := p.merged.listKeysWithPrefix(topicConfigPrefix)
	if len(keys) > maxConfigKeys {
		return fmt.Errorf("--topic-config has %d keys, and the limit is %d", len(keys), maxConfigKeys)
	}
	for _, key := range keys {
		all = append(all, newTopicConfigAxis(key))
	}
	for _, a := range all {
		e := p.getEntry(a.name, a.defaultValue)
		values, err := a.parseList(e)
		if err != nil {
			return err
		}
		p.dimensions = append(p.dimensions, &dimension{a, values, e.origin})
	}
	return nil
}

// resolveTrialLength validates --num-records against --duration and the warm-up flags.
func (p *Plan) resolveTrialLength() error {
	if p.WarmupRecords > 0 && p.WarmupRecords >= p.NumRecords {
		return errors.New("--warmup-records are part of --num-records, so --num-records must be larger")
	}
	if p.NumRecords == 0 {
		return nil
	}
	if duration, ok := p.merged["duration"]; ok {
		return fmt.Errorf("%s and %s both end a trial: give one", p.merged["num-records"].location, duration.location)
	}
	if p.Warmup == 0 {
		return nil
	}
	if p.merged["warmup"].origin == fromFlag {
		return errors.New("a trial of --num-records has no timed warm-up: leave out --warmup, or use --duration")
	}
	// A non-zero Warmup now only enables priming, so it is normalized to the default.
	warmup, _ := findOption("warmup")
	v, err := warmup.parse(warmup.defaultValue)
	if err != nil {
		return err
	}
	if e := p.merged["warmup"]; e.origin == fromPlan && warmup.format(&p.Options) != v.text {
		p.addNote("%s only enables priming: a trial of --num-records has no timed warm-up.", e.location)
	}
	v.assign(&p.Options)
	return nil
}

// IsGiven reports whether the user set a flag's value. The defaults that a saved run lists do not count, nor does auto.
func (p *Plan) IsGiven(flag string) bool {
	if flag == topicConfigFlag || flag == brokerConfigFlag {
		return len(p.merged.listKeysWithPrefix(flag+":")) > 0
	}
	e, ok := p.merged[flag]
	if !ok {
		return false
	}
	if a, isAxis := findAxis(flag); isAxis {
		d := p.getDimension(flag)
		return d.formatList() != a.defaultValue || d.origin != fromSavedRun && d.origin != fromDefault && a.defaultValue != auto
	}
	o, isOption := findOption(flag)
	return !isOption || e.origin != fromSavedRun || o.format(&p.Options) != o.defaultValue
}
