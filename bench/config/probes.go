package config

// Probes says whether a trial sends probes beside its load.
type Probes string

// The values of --probes.
const (
	// ProbesAuto is on in a run that primes the cluster and creates its topics.
	ProbesAuto Probes = ""
	ProbesOn   Probes = "on"
	ProbesOff  Probes = "off"
)

// SendsProbes reports whether a trial of s sends probes. isPrimed is false with --warmup 0.
func (s Settings) SendsProbes(isPrimed bool) bool {
	return s.Workload.Descriptor().Produces && (s.Probes == ProbesOn || s.Probes == ProbesAuto && isPrimed && !s.ExistingTopic)
}
