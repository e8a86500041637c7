package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"ackbench/bench/config"
)

var hasNamedCluster = condition{"to clusters that it or the plan key clusters defines", func(s *config.Settings) bool { return s.Cluster != "" }}

// Cluster is one of the clusters of a run.
type Cluster struct {
	// Name is the value of the axis cluster. It is empty in a run without named clusters.
	Name string
	// Plan holds the cluster's Options. For a named cluster it has no rows.
	*Plan
	// own holds the settings that the cluster does not inherit from the run.
	own layer
}

// Clusters returns the named clusters of the run or, if there are none, its only cluster.
func (p *Plan) Clusters() []Cluster {
	if p.namedClusters == nil {
		return []Cluster{{Plan: p}}
	}
	return p.namedClusters
}

// HasExternalCluster reports whether any cluster of the run is not a local one.
func (p *Plan) HasExternalCluster() bool {
	return slices.ContainsFunc(p.Clusters(), func(c Cluster) bool { return c.Options.HasExternalCluster() })
}

// IsAddressFromFile reports whether a plan or a saved run, which may be someone else's, chose the cluster's address.
func (c Cluster) IsAddressFromFile() bool { return c.merged["bootstrap-server"].origin.isPlanFile() }

// IsAddressFromSavedRun reports whether the cluster's address is that of --resume or --baseline.
func (c Cluster) IsAddressFromSavedRun() bool {
	return c.merged["bootstrap-server"].origin == fromSavedRun
}

// LocateOwnConnectionFile returns where a plan or a saved run gives the cluster its own connection file, or "".
func (c Cluster) LocateOwnConnectionFile() string {
	if e := c.own["command-config"]; e.origin.isPlanFile() {
		return e.location
	}
	return ""
}

// CheckConnectionFileInUse fails if the command line gives a connection file that none of the named clusters uses.
func (p *Plan) CheckConnectionFileInUse() error {
	e := p.merged["command-config"]
	if e.origin != fromFlag || p.CommandConfig == "" || slices.ContainsFunc(p.namedClusters, func(c Cluster) bool { return c.CommandConfig == p.CommandConfig }) {
		return nil
	}
	return fmt.Errorf("no cluster uses %s, because each is local or has its own connection file: leave it out, or write --cluster %s=command-config=FILE",
		e.location, p.namedClusters[0].Name)
}

// ResolveClusters returns the named clusters of the plan at the path saved, as the flags override them.
func (f *Flags) ResolveClusters(saved string) ([]Cluster, error) {
	p := &Plan{}
	if err := p.mergeSources(f, Sources{Saved: saved}); err != nil {
		return nil, err
	}
	err := p.readClusters()
	return p.namedClusters, err
}

// ListClusterArguments returns the --cluster arguments that say how to connect to a cluster. They hold no secret.
func (f *Flags) ListClusterArguments() (arguments []string) {
	flags, _ := f.buildLayer() // Resolve reports the error
	for _, d := range flags[clustersKey].clusters {
		for _, name := range []string{"bootstrap-server", "command-config"} {
			if e, ok := d.settings[name]; ok {
				arguments = append(arguments, formatClusterArguments(d.name+":"+name, e.texts[0])...)
			}
		}
	}
	return arguments
}

// readClusters sets namedClusters, and makes their names the values of the axis cluster.
func (p *Plan) readClusters() error {
	definitions, selection, address := p.merged[clustersKey], p.merged[clusterAxis], p.merged["bootstrap-server"]
	var names []string
	settings := map[string]layer{}
	for _, d := range definitions.clusters {
		if settings[d.name] == nil {
			if names = append(names, d.name); d.origin > selection.origin { // a selection excludes only the clusters that it could name
				selection.texts = append(selection.texts, d.name)
			}
		}
		if d.settings.has(localKeyword) {
			maps.DeleteFunc(settings[d.name], func(name string, _ entry) bool { return isConnectionOption(name) })
		}
		settings[d.name] = mergeLayers(settings[d.name], d.settings)
	}
	if selection.origin < definitions.origin {
		selection.origin, selection.location = definitions.origin, definitions.location
	}
	delete(p.merged, clusterAxis)
	switch {
	case len(selection.texts) == 0 || slices.Equal(selection.texts, []string{noCluster}):
		return nil
	case address.origin > selection.origin:
		p.addNote("%s has no effect, because %s names the cluster.", selection.location, address.location)
		return nil
	case address.origin >= min(selection.origin, fromProperty):
		return fmt.Errorf("%s and %s both name a cluster: give each cluster a name, as in --cluster NAME=HOST:PORT", address.location, selection.location)
	}
	delete(p.merged, "bootstrap-server")
	p.merged[clusterAxis] = selection
	for _, name := range selection.texts {
		if name = strings.TrimSpace(name); settings[name] == nil {
			return selection.wrapError(name, fmt.Errorf("it is not a defined cluster (%s): write NAME=HOST:PORT or NAME=local", cmp.Or(strings.Join(names, ", "), noCluster)))
		} else if slices.ContainsFunc(p.namedClusters, func(c Cluster) bool { return c.Name == name }) {
			continue
		}
		c, err := p.newCluster(name, settings[name])
		if err != nil {
			return err
		}
		p.namedClusters = append(p.namedClusters, c)
	}
	if len(p.namedClusters) > maxClusters {
		return fmt.Errorf("the run has %d clusters, and the limit is %d", len(p.namedClusters), maxClusters)
	}
	return nil
}

func isConnectionOption(name string) bool {
	return name == "bootstrap-server" || name == "command-config"
}

func isLocalClusterSetting(name string) bool {
	return name == "kafka-version" || name == localKeyword || strings.HasPrefix(name, brokerConfigPrefix)
}

// newCluster returns a cluster that inherits the run's settings for its kind of cluster, unless own overrides them.
func (p *Plan) newCluster(name string, own layer) (Cluster, error) {
	isExternal := own.has("bootstrap-server") || own.has("command-config")
	inherited := maps.Clone(p.merged)
	maps.DeleteFunc(inherited, func(name string, _ entry) bool {
		return isExternal && isLocalClusterSetting(name) || !isExternal && isConnectionOption(name)
	})
	c := Cluster{name, &Plan{merged: mergeLayers(inherited, own), clusterName: name}, own}
	if isExternal && !own.has("command-config") { // a plan could name a file that has an address of its choosing
		c.Properties = p.Properties
	}
	return c, c.readOptions()
}

// checkClusters applies checkCluster to each cluster.
func (p *Plan) checkClusters() error {
	if p.namedClusters == nil {
		return p.checkCluster()
	}
	for _, c := range p.namedClusters {
		if err := c.checkCluster(); err != nil {
			return err
		}
		c.noteUnsavedSecrets()
		p.AddNotes(c.Notes)
	}
	if p.FaultCommand != "" && len(p.namedClusters) > 1 {
		return fmt.Errorf("--%s cannot tell which of several clusters a trial runs on: run it on one cluster at a time", faultCommandFlag)
	}
	if !slices.ContainsFunc(p.namedClusters, func(c Cluster) bool { return !c.HasExternalCluster() }) {
		for _, name := range slices.Sorted(maps.Keys(p.merged)) {
			if isLocalClusterSetting(name) {
				p.addNote("%s has no effect: it applies only to the local cluster.", p.merged[name].location)
			}
		}
	}
	return nil
}

// AddNotes adds the notes that p does not have yet.
func (p *Plan) AddNotes(notes []string) {
	for _, note := range notes {
		p.addNote("%s", note)
	}
}

// listOwnSettings returns the settings that define the cluster, without secrets, each named clusters:NAME:SETTING.
func (c Cluster) listOwnSettings() (settings []effectiveSetting) {
	prefix, brokerConfig := clustersKey+":"+c.Name, c.getPublicBrokerConfig()
	for _, name := range slices.Sorted(maps.Keys(c.own)) {
		text, isSet := brokerConfig[strings.TrimPrefix(name, brokerConfigPrefix)]
		if o, isOption := findOption(name); isOption {
			text = o.format(&c.Options)
			isSet = text != ""
		}
		if isSet {
			settings = append(settings, effectiveSetting{name: prefix + ":" + name, texts: []string{text}})
		}
	}
	if settings == nil {
		return []effectiveSetting{{name: prefix, texts: []string{localKeyword}}}
	}
	return settings
}

// formatClusterArguments returns the arguments for the setting at path, which is NAME or NAME:SETTING.
func formatClusterArguments(path, text string) []string {
	name, setting, _ := strings.Cut(path, ":")
	if setting != "" && setting != "bootstrap-server" {
		text = strings.TrimPrefix(setting, brokerConfigPrefix) + "=" + text
	}
	return []string{"--" + clusterAxis, name + "=" + text}
}
