package brokermetrics

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// prometheusScrape holds series by metric name. Metric and label names are normalized.
type prometheusScrape map[string][]series

// normalizeName removes the differences of case and punctuation between the exporters' rule sets.
func normalizeName(name string) string { return strings.ToLower(nameReplacer.Replace(name)) }

var nameReplacer = strings.NewReplacer(".", "_", "-", "_")

// formatNamePrefix returns the start of every metric name that a rule set derives from mbean.
func formatNamePrefix(mbean string) string {
	domain, properties := parseObjectName(mbean)
	return normalizeName(domain + "_" + properties["type"] + "_")
}

var getNamePrefixes = sync.OnceValue(func() (prefixes []string) {
	for _, a := range listAttributes() {
		prefixes = append(append(prefixes, formatNamePrefix(a.mbean)), a.aliases...)
	}
	return slices.Compact(slices.Sorted(slices.Values(prefixes)))
})

// parsePrometheus parses only the lines of interest, since a broker exposes megabytes. Without its TYPE lines, which
// some exporters repeat or get wrong, every sample is untyped and keeps its full name.
func parsePrometheus(body []byte) (prometheusScrape, error) {
	var selected bytes.Buffer
	for line := range strings.Lines(string(body)) {
		if slices.ContainsFunc(getNamePrefixes(), func(prefix string) bool { return strings.EqualFold(line[:min(len(prefix), len(line))], prefix) }) {
			selected.WriteString(strings.TrimSpace(line) + "\n")
		}
	}
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(&selected)
	if err != nil { // it quotes the response, which may repeat a credential
		return nil, errors.New("its response is not valid Prometheus text")
	}
	all := prometheusScrape{}
	for name, family := range families {
		for _, metric := range family.GetMetric() {
			s := series{map[string]string{}, metric.GetUntyped().GetValue()}
			for _, label := range metric.GetLabel() {
				s.labels[normalizeName(label.GetName())] = label.GetValue()
			}
			if s.labels["quantile"] == "" && s.labels["topic"] == "" {
				all[normalizeName(name)] = append(all[normalizeName(name)], s)
			}
		}
	}
	return all, nil
}

func (s prometheusScrape) findSeries(a attribute) []series {
	_, properties := parseObjectName(a.mbean)
	for _, name := range slices.Concat(a.aliases, listMetricNames(a)) {
		var found []series
		for _, candidate := range s[name] {
			if slices.Contains(a.aliases, name) {
				candidate.value *= a.aliasScale
			}
			if matchesProperty(candidate, properties, "name") && matchesProperty(candidate, properties, "request") {
				found = append(found, candidate)
			}
		}
		if len(found) > 0 {
			return found
		}
	}
	return nil
}

// matchesProperty accepts a series without the label, because most rule sets move a property into the metric name.
func matchesProperty(s series, properties map[string]string, key string) bool {
	label, expected := s.labels[key], properties[key]
	return label == "" || expected == "" || expected == "*" || strings.EqualFold(label, expected)
}

// listMetricNames returns the names that the known rule sets give a, most specific first.
func listMetricNames(a attribute) []string {
	_, properties := parseObjectName(a.mbean)
	prefix, suffix := formatNamePrefix(a.mbean), normalizeName(a.name)
	base := prefix + normalizeName(properties["name"])
	// The JMX exporter's default names, as on Amazon MSK. Since 1.0 it removes _total unless the rule says COUNTER.
	names := []string{prefix + suffix, prefix + strings.TrimSuffix(suffix, "_total"), base + "_" + suffix}
	if a.name == "Count" { // in order: Strimzi's rules, Confluent's, Strimzi's reporter, and Strimzi's rule for meters
		names = append(names, base+"_count_total", base, base+"_total", strings.TrimSuffix(base, "persec")+"_total")
	}
	return names
}
