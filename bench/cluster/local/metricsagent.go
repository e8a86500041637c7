package local

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	jolokiaVersion = "2.6.5"
	policyFile     = "jolokia-access.xml"
	// readOnlyPolicy lets Jolokia read attributes, and neither write one nor execute an operation.
	readOnlyPolicy = `<restrict>
  <commands><command>read</command><command>version</command></commands>
  <remote><host>127.0.0.1</host></remote>
</restrict>
`
)

// ensureMetricsAgent returns the path of Jolokia's Java agent, or "" after reporting that it is unavailable.
func ensureMetricsAgent(ctx context.Context, progress func(string)) string {
	downloadCtx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	jarDir, err := ensureCachedJars(downloadCtx, mavenDownload{
		directory: "jolokia-" + jolokiaVersion, product: "Jolokia " + jolokiaVersion, alternative: "or give --broker-metrics off",
		args: []string{"-Dkafka.version=" + DefaultVersion, "-Dartifact=org.jolokia:jolokia-agent-jvm:" + jolokiaVersion + ":jar:javaagent", "dependency:copy"},
	}, progress)
	if err == nil && strings.Contains(jarDir, "=") {
		err = fmt.Errorf("-javaagent cannot load a jar from %s, which contains =", jarDir)
	}
	if err == nil {
		return filepath.Join(jarDir, "jolokia-agent-jvm-"+jolokiaVersion+"-javaagent.jar")
	}
	if ctx.Err() == nil {
		progress(fmt.Sprintf("Note: the local brokers' metrics are not read: %v.", err))
	}
	return ""
}

// assignMetricsAddresses gives each broker's agent a free port, and writes the agents' policy.
func (c *Cluster) assignMetricsAddresses(addresses []string) error {
	if c.metricsAgent == "" {
		return nil
	}
	for i, broker := range c.brokers {
		broker.metricsAddress = addresses[i]
	}
	return os.WriteFile(filepath.Join(c.dataDir.path, policyFile), []byte(readOnlyPolicy), 0o600)
}

func buildMetricsAgentFlags(n *Node) []string {
	host, port, ok := strings.Cut(n.metricsAddress, ":")
	if !ok {
		return nil
	}
	policy := strings.NewReplacer(",", "%2C", "=", "%3D").Replace(formatFileURL(filepath.Join(n.cluster.dataDir.path, policyFile)))
	// The JSR-160 service would connect to any address in a request.
	return []string{fmt.Sprintf("-javaagent:%s=host=%s,port=%s,policyLocation=%s,disableDetectors=true,disabledServices=org.jolokia.service.jsr160.Jsr160RequestHandler",
		n.cluster.metricsAgent, host, port, policy)}
}

// MetricsURLs returns the URL of each broker's Jolokia agent, or nil if they have none.
func (c *Cluster) MetricsURLs() (urls []*url.URL) {
	for _, broker := range c.brokers {
		if broker.metricsAddress != "" {
			urls = append(urls, &url.URL{Scheme: "http", Host: broker.metricsAddress, Path: "/jolokia/"})
		}
	}
	return urls
}
