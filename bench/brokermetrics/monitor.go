// Package brokermetrics reads the brokers' own counters from Jolokia agents and Prometheus exporters, and attributes
// their increase to streams.
//
// A failure costs only the figures of its endpoint, and becomes a note. A URL may hold credentials, so no note or
// error contains more of it than its host.
package brokermetrics

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"ackbench/bench/result"
)

// A Monitor holds the metrics endpoints of one cluster. It is safe for concurrent use.
type Monitor struct {
	// Notes are sentences about the endpoints that cannot be used, and the brokers that have none.
	Notes []string

	client      *http.Client
	endpoints   []*endpoint // sorted by brokerID
	brokerCount int
	// runningCount is the number of recorders in a slice, and overlapCount that of slices that began during another.
	runningCount, overlapCount atomic.Int64
}

// Open reads each URL, and matches it with a broker of cluster. urls may include endpoints of otherClusters.
// The caller must call Close.
func Open(ctx context.Context, urls []*url.URL, cluster result.Cluster, otherClusters []result.Cluster) *Monitor {
	return openMonitor(ctx, &http.Transport{}, urls, cluster, otherClusters)
}

func openMonitor(ctx context.Context, transport http.RoundTripper, urls []*url.URL, cluster result.Cluster, otherClusters []result.Cluster) *Monitor {
	mayBeForeign := len(otherClusters) > 0
	// The client uses no proxy and follows no redirect, so that credentials reach only their URL.
	refuseRedirect := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	m := &Monitor{client: &http.Client{Transport: transport, CheckRedirect: refuseRedirect}, brokerCount: len(cluster.Brokers)}
	endpoints, errs := make([]*endpoint, len(urls)), make([]error, len(urls))
	var opening sync.WaitGroup
	for i, u := range urls {
		e := &endpoint{url: u, client: m.client}
		endpoints[i] = e
		opening.Go(func() {
			var s scrape
			if s, errs[i] = e.open(ctx); errs[i] != nil {
				return
			}
			e.brokerID, errs[i] = identifyBroker(s, u.Hostname(), cluster, mayBeForeign)
			for _, other := range otherClusters {
				if _, err := identifyBroker(s, u.Hostname(), other, true); errs[i] == nil && !errors.Is(err, errForeign) {
					errs[i] = errors.New("it reports no cluster id, and matches a broker of another cluster too")
				}
			}
		})
	}
	opening.Wait()
	endpointCounts := map[int32]int{}
	for i, e := range endpoints {
		if errs[i] == nil {
			endpointCounts[e.brokerID]++
		}
	}
	for i, e := range endpoints {
		if count := endpointCounts[e.brokerID]; errs[i] == nil && count > 1 {
			errs[i] = fmt.Errorf("%d endpoints match broker %d", count, e.brokerID)
		}
		if errs[i] == nil {
			m.endpoints = append(m.endpoints, e)
		} else if !mayBeForeign || !errors.Is(errs[i], errForeign) {
			m.Notes = append(m.Notes, fmt.Sprintf("The metrics endpoint at %s is not used: %v.", e.url.Host, errs[i]))
		}
	}
	slices.SortFunc(m.endpoints, func(a, b *endpoint) int { return cmp.Compare(a.brokerID, b.brokerID) })
	if count := len(m.endpoints); count < m.brokerCount {
		m.Notes = append(m.Notes, fmt.Sprintf("Metrics are read from %d of %d brokers, so the brokers' cost per record is unknown.", count, m.brokerCount))
	}
	return m
}

// Close closes the idle connections. m may be nil.
func (m *Monitor) Close() {
	if m != nil {
		m.client.CloseIdleConnections()
	}
}

var errForeign = errors.New("it belongs to no broker of this cluster")

// identifyBroker returns the id that s reports, or else that of the only broker on host. An id proves nothing about
// the cluster, so if mayBeForeign is set, either the cluster id or the host must match too.
func identifyBroker(s scrape, host string, cluster result.Cluster, mayBeForeign bool) (int32, error) {
	jolokia, _ := s.(jolokiaScrape)
	clusterID, reported := jolokia.getClusterID(), s.findSeries(appInfo)
	needsHost := len(reported) == 0 || mayBeForeign && clusterID == ""
	var ids []int32
	for _, b := range cluster.Brokers {
		brokerHost, _, _ := net.SplitHostPort(b.Address)
		hasID := slices.ContainsFunc(reported, func(s series) bool { return s.labels["id"] == strconv.Itoa(int(b.ID)) })
		if (hasID || len(reported) == 0) && (!needsHost || strings.EqualFold(brokerHost, host)) {
			ids = append(ids, b.ID)
		}
	}
	switch {
	case clusterID != "" && clusterID != cluster.ID, len(ids) == 0 && (len(reported) > 0 || mayBeForeign):
		return 0, errForeign
	case len(ids) != 1:
		return 0, fmt.Errorf("it does not expose one MBean %s, and %d brokers advertise its host name", appInfo.mbean, len(ids))
	}
	return ids[0], nil
}
