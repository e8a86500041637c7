package plan

import (
	"slices"

	"ackbench/bench/result"
)

// RestoreAutoValues replaces auto, where it depends on the cluster, by what it resolved to in the run
// that saved these axes. A resumed run thus keeps its rows when the number of live brokers has changed.
// ResolveForCluster must be called afterwards.
func (p *Plan) RestoreAutoValues(saved []result.Axis) {
	if p.streams != nil { // saved does not say which stream had which value
		return
	}
	savedValues := map[string][]string{}
	for _, a := range saved {
		savedValues[a.Name] = a.Values
	}
	for _, name := range []string{"partitions", "replication-factor", "min-insync-replicas"} {
		d, values := p.getDimension(name), savedValues[name]
		index := slices.Index(d.listTexts(), auto)
		followsReplicationFactor := name == "min-insync-replicas" && len(values) > 1 && len(savedValues["replication-factor"]) > 1
		if index < 0 || len(values) == 0 || followsReplicationFactor {
			continue
		}
		// Auto is the saved value that the list lacks. If there is none, it duplicated a listed one.
		resolved := values[max(0, slices.IndexFunc(values, func(text string) bool { return !d.has(text) }))]
		if v, err := d.parse(resolved); err == nil {
			d.values[index] = v
		}
	}
}
