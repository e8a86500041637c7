package plan

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"ackbench/bench/config"
)

// checkTopic prevents an untrusted plan file from writing to an existing topic, and rejects settings that conflict
// with --topic.
func (p *Plan) checkTopic() error {
	if p.Topic == "" {
		return nil
	}
	mayWrite := false
	for _, name := range p.getDimension("workload").listTexts() {
		workload := config.Workload(name).Descriptor()
		if !workload.AllowsExistingTopic {
			return fmt.Errorf("--workload %s needs separate %s topics, and --topic names only %s: leave out one of the two",
				name, joinNames(workload.TopicRoles, "and"), p.Topic)
		}
		mayWrite = mayWrite || workload.Produces
	}
	if e := p.merged["topic"]; e.origin != fromFlag && mayWrite {
		return fmt.Errorf("%s would write to the existing topic %s, which a file alone may not do: to confirm, add --topic %[2]s", e.location, p.Topic)
	}
	for _, d := range p.dimensions {
		if d.group == groupTopic && d.origin == fromFlag || d.name == "topics" && d.origin == fromPlan && d.formatList() != d.defaultValue {
			return fmt.Errorf("%s configures the topics that a run creates, and %s already exists: leave out one of the two", p.merged[d.name].location, p.Topic)
		}
	}
	return nil
}

var (
	// A broker setting can load classes, open ports and erase directories, so a plan file may set only tuning values.
	tuningValue         = regexp.MustCompile(`(?i)^(-?[\d.]+|true|false)$`)
	tuningEnumKey       = regexp.MustCompile(`^(compression\.type|log\.cleanup\.policy|log\.message\.timestamp\.type)$`)
	externalResourceKey = regexp.MustCompile(`(^|\.)(dirs?|path|location|file|class|classes|port|host|listeners?|url|voters|servers|providers|reporters)(\.|$)`)
)

func isTuning(key, text string) bool {
	return tuningEnumKey.MatchString(key) || tuningValue.MatchString(text) && !externalResourceKey.MatchString(key)
}

// checkCluster validates the settings of the local cluster, or drops them if a higher-precedence origin names an
// external one.
func (p *Plan) checkCluster() error {
	target := p.merged["bootstrap-server"]
	if target.origin.isPlanFile() {
		p.addNote("%s, %s, is named by %s.", strings.TrimSpace("The cluster "+p.clusterName), strings.Join(p.Bootstrap, ","), target.location)
	}
	if len(p.Bootstrap) == 0 {
		target = p.merged["command-config"]
	}
	for _, name := range slices.Sorted(maps.Keys(p.merged)) {
		e := p.merged[name]
		key, isConfig := strings.CutPrefix(name, brokerConfigPrefix)
		switch {
		case !isLocalClusterSetting(name):
		case p.HasExternalCluster() && e.origin >= target.origin:
			return fmt.Errorf("%s configures the local cluster, and %s names another: leave out one of the two", e.location, target.location)
		case p.HasExternalCluster():
			p.addNote("%s has no effect: it applies only to the local cluster.", e.location)
			p.KafkaVersion, p.BrokerConfig = "", nil
		case isConfig && e.origin != fromFlag && !isTuning(key, p.BrokerConfig[key]):
			flag := "--broker-config "
			if p.clusterName != "" {
				flag = "--cluster " + p.clusterName + "="
			}
			return fmt.Errorf("%s could make a broker load code, open a port or write elsewhere, which a file alone may not do: to confirm, add %s%s=VALUE", e.location, flag, key)
		}
	}
	return nil
}
