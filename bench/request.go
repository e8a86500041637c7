package bench

import (
	"path/filepath"
	"slices"

	"ackbench/bench/kafka"
	"ackbench/bench/plan"
	"ackbench/bench/result"
	"ackbench/workloads/traffic"
)

// Request is a resolved plan and the connection settings of its cluster.
type Request struct {
	Plan *plan.Plan
	// Dialer is nil if the local cluster is to be started, or if the run has named clusters.
	Dialer *kafka.Dialer
	// SavedRun is the run that is resumed or repeated, or nil.
	SavedRun *result.Run

	// dialers has the dialer of each external cluster, by name.
	dialers          map[string]*kafka.Dialer
	payloads         traffic.PayloadFiles
	printedNoteCount int
}

// ResolveRequest reads the flags, the plan file and the client properties. If savedDirectory is not empty, they
// override the plan of the run in it. Every error is a UsageError.
func ResolveRequest(flags *plan.Flags, savedDirectory string) (_ *Request, err error) {
	defer func() { err = asUsageError(err) }()
	r := &Request{dialers: map[string]*kafka.Dialer{}, payloads: traffic.PayloadFiles{}}
	var savedPlan string
	if savedDirectory != "" {
		savedPlan = filepath.Join(savedDirectory, planFile)
		if r.SavedRun, _, err = result.Load(savedDirectory); err != nil {
			return nil, err
		}
	}
	properties, err := readProperties(flags, savedPlan)
	if err != nil {
		return nil, err
	}
	if err := properties.Validate(); err != nil {
		return nil, err
	}
	if r.Plan, err = flags.Resolve(plan.Sources{Saved: savedPlan, Client: properties.ClientSettings()}); err != nil {
		return nil, err
	}
	p := r.Plan
	p.IgnoredProperties = slices.Concat(p.IgnoredProperties, properties.DescribeIgnoredKeys(), getSocketBuffers(p).DescribeCappedSizes())
	for _, ignored := range p.IgnoredProperties {
		p.Notes = append(p.Notes, "The client setting "+ignored+".")
	}
	if p.Clusters()[0].Name != "" {
		return r, r.resolveClusterDialers()
	}
	if p.IsPerfTest { // otherwise, :9092 is more likely $HOST:9092 with HOST unset
		p.Bootstrap = kafka.DefaultToLocalhost(p.Bootstrap, properties)
	}
	if !p.HasExternalCluster() && !properties.HasConnectionSettings() {
		return r, nil
	}
	if r.Dialer, err = kafka.NewDialer(p.Bootstrap, properties); err != nil {
		return nil, err
	}
	r.dialers[""] = r.Dialer
	c := p.Clusters()[0]
	if isOwnRun := c.IsAddressFromSavedRun() && flags.KeepsConnectionFile(savedPlan); c.IsAddressFromFile() && !isOwnRun {
		err = checkAddressesListed(r.Dialer, properties, "-b ")
	}
	return r, err
}

func getSocketBuffers(p *plan.Plan) kafka.SocketBuffers {
	return kafka.SocketBuffers{Send: p.SendBuffer, Receive: p.ReceiveBuffer}
}

// readProperties reads the properties file that flags or savedPlan names, and applies --command-property to it.
func readProperties(flags *plan.Flags, savedPlan string) (kafka.Properties, error) {
	path, overrides, err := flags.ResolveConnection(savedPlan)
	if err != nil {
		return kafka.Properties{}, err
	}
	return loadProperties(path, overrides)
}

// loadProperties returns overrides on top of the properties file at path, unless path is empty.
func loadProperties(path string, overrides map[string]string) (properties kafka.Properties, err error) {
	if path != "" {
		properties, err = kafka.ReadProperties(path)
	}
	return properties.With(overrides), err
}

// printNewNotes prints the plan's notes that were added since the last call.
func (r *Request) printNewNotes(terminal Terminal) {
	for _, note := range r.Plan.Notes[r.printedNoteCount:] {
		terminal.PrintLine("Note: " + note)
	}
	r.printedNoteCount = len(r.Plan.Notes)
}
