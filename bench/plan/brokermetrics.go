package plan

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

// brokerMetricsFlag is not an option: a URL may hold credentials, so a plan must neither set nor save it.
const brokerMetricsFlag = "broker-metrics"

// urlSeparator matches a comma before another URL. Any other comma is part of a password or a query.
var urlSeparator = regexp.MustCompile(`(?i)\s*,\s*(https?://)`)

// parseBrokerMetrics sets the options of --broker-metrics. Its errors quote no part of a URL.
func (p *Plan) parseBrokerMetrics(texts []string) error {
	if p.IsBrokerMetricsOff = len(texts) == 1 && texts[0] == "off"; p.IsBrokerMetricsOff || len(texts) == 0 {
		return nil
	}
	for i, text := range strings.Split(urlSeparator.ReplaceAllString(strings.Join(texts, "\n"), "\n$1"), "\n") {
		u, err := url.Parse(strings.TrimSpace(text))
		// After an unescaped / ? or # in a password, the user name would be parsed as the host.
		if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || strings.Contains(u.EscapedPath()+u.RawQuery+u.Fragment, "@") {
			return fmt.Errorf("--%s: value %d is not a URL like http://broker-1:8778/jolokia; percent-encode any special character in a password", brokerMetricsFlag, i+1)
		}
		p.BrokerMetrics = append(p.BrokerMetrics, u)
	}
	return nil
}

func (p *Plan) checkBrokerMetrics() error {
	if len(p.BrokerMetrics) > 0 && !p.HasExternalCluster() && len(p.namedClusters) == 0 {
		p.addNote("--%s has no effect without -b: the local cluster's metrics are read from its own agents.", brokerMetricsFlag)
	}
	return nil
}
