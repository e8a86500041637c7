package kafka

import (
	"cmp"
	"context"
	"errors"
	"net"
	"regexp"
	"slices"
	"strconv"
	"sync"

	"github.com/segmentio/kafka-go/protocol/describeconfigs"
	"github.com/segmentio/kafka-go/protocol/metadata"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"ackbench/bench/config"
	"ackbench/bench/result"
)

// DescribeCluster returns the cluster description that is saved with a run. A broker's Config is nil if DescribeConfigs
// failed or was denied.
func (a *Admin) DescribeCluster(ctx context.Context) (result.Cluster, error) {
	m, err := a.FetchMetadata(ctx)
	if err != nil {
		return result.Cluster{}, err
	}
	// Feature levels are read at connect time, so an idle connection may have stale ones.
	c, err := a.dialer.Dial(ctx, m.sourceAddress)
	if err != nil {
		return result.Cluster{}, err
	}
	cluster := result.Cluster{
		ID:        m.ClusterID,
		Bootstrap: a.dialer.BootstrapServers(),
		Security:  a.dialer.Security(),
		Version:   inferVersion(kversion.FromApiVersionsResponse(c.apiVersions)),
		Features:  c.Features(),
		Brokers:   make([]result.Broker, len(m.Brokers)),
	}
	a.releaseConn(c)

	isLocal := make([]bool, len(m.Brokers))
	var brokers sync.WaitGroup
	for i, b := range m.sortedBrokers() {
		brokers.Go(func() {
			ctx, cancel := context.WithTimeout(ctx, dialTimeout)
			defer cancel()
			isLocal[i] = isLocalAddress(ctx, b.Address)
			config, _ := a.describeConfig(ctx, b.Address, kmsg.ConfigResourceTypeBroker, strconv.Itoa(int(b.ID)))
			cluster.Brokers[i] = result.Broker{ID: b.ID, Address: b.Address, Rack: b.Rack, Config: config}
		})
	}
	brokers.Wait()
	cluster.SharesMachine = slices.Contains(isLocal, true)
	return cluster, ctx.Err()
}

var exactReleasePattern = regexp.MustCompile(`^v\d[\d.]*$`)

// inferVersion returns the Kafka release that supports the offered API versions. A managed service or a compatible
// broker may omit some APIs, which makes franz-go's guess far too low, so the fallback compares only the maximum
// versions of Produce and Fetch.
func inferVersion(offered *kversion.Versions) string {
	if guess := offered.VersionGuess(); exactReleasePattern.MatchString(guess) {
		return guess[1:]
	}
	supportsOffered := func(release string) bool {
		return !slices.ContainsFunc([]kmsg.Key{kmsg.Produce, kmsg.Fetch}, func(key kmsg.Key) bool {
			supported, _ := kversion.FromString(release).LookupMaxKeyVersion(key.Int16())
			needed, _ := offered.LookupMaxKeyVersion(key.Int16())
			return supported < needed
		})
	}
	releases := kversion.VersionStrings() // newest first
	for _, release := range slices.Backward(releases) {
		if supportsOffered(release) {
			return "compatible with " + release[1:]
		}
	}
	return "newer than " + releases[0][1:]
}

func isLocalAddress(ctx context.Context, address string) bool {
	// An address that cannot be parsed or resolved counts as remote.
	host, _, _ := net.SplitHostPort(address)
	ips, _ := net.DefaultResolver.LookupIP(ctx, "ip", host)
	interfaceAddresses, _ := net.InterfaceAddrs()
	return slices.ContainsFunc(ips, func(ip net.IP) bool {
		return ip.IsLoopback() || ip.IsUnspecified() || slices.ContainsFunc(interfaceAddresses, func(addr net.Addr) bool {
			network, ok := addr.(*net.IPNet)
			return ok && network.IP.Equal(ip)
		})
	})
}

// describeConfig returns the non-empty, non-secret configuration entries of a topic or broker.
func (a *Admin) describeConfig(ctx context.Context, address string, kind kmsg.ConfigResourceType, name string) (map[string]string, error) {
	request := &describeconfigs.Request{Resources: []describeconfigs.RequestResource{{ResourceType: int8(kind), ResourceName: name}}}
	response, err := sendRequest[*describeconfigs.Response](ctx, a, address, requestTimeout, request)
	if err != nil {
		return nil, err
	}
	if len(response.Resources) != 1 {
		return nil, errIncompleteResponse
	}
	resource := response.Resources[0]
	if err := ErrorForCode(resource.ErrorCode, a.dialer.secrets.redact(resource.ErrorMessage)); err != nil {
		return nil, err
	}
	values := map[string]string{}
	for _, entry := range resource.ConfigEntries {
		if entry.ConfigValue != "" && !entry.IsSensitive && !config.LooksSecret(entry.ConfigName, entry.ConfigValue) {
			values[entry.ConfigName] = entry.ConfigValue
		}
	}
	return values, nil
}

// DescribeHealth counts the leaders per broker and the under-replicated and leaderless partitions, over all topics that
// the principal may describe.
func (a *Admin) DescribeHealth(ctx context.Context) (result.Health, error) {
	var all *metadata.Response
	err := a.retry(ctx, 0, func(ctx context.Context) (err error) {
		all, err = sendToAnyBroker[*metadata.Response](ctx, a, slowRequestTimeout, &metadata.Request{})
		return err
	})
	if err != nil {
		return result.Health{}, wrapError(err, "reading the state of the partitions")
	}
	return newMetadata(all).computeHealth(), nil
}

func (m Metadata) computeHealth() result.Health {
	health := result.Health{Leaders: map[int32]int{}}
	for id := range m.Brokers {
		health.Leaders[id] = 0
	}
	for _, topic := range m.Topics {
		for _, p := range topic.Partitions {
			health.Partitions++
			if len(p.ISR) < len(p.Replicas) {
				health.UnderReplicated++
			}
			if p.Leader < 0 {
				health.Leaderless++
			} else {
				health.Leaders[p.Leader]++
			}
		}
	}
	return health
}

// DialAllBrokers connects to every advertised address in m. Clients use these addresses regardless of their bootstrap
// servers.
func (a *Admin) DialAllBrokers(ctx context.Context, m Metadata) error {
	brokers := m.sortedBrokers()
	errs := make([]error, len(brokers))
	var dials sync.WaitGroup
	for i, b := range brokers {
		dials.Go(func() {
			var c *Conn
			if c, errs[i] = a.dialer.Dial(ctx, b.Address); errs[i] == nil {
				a.releaseConn(c)
			}
		})
	}
	dials.Wait()
	for i, err := range errs {
		if step, ok := errors.AsType[*StepError](err); ok {
			return explainAdvertisedFailure(brokers[i].ID, step)
		}
	}
	return cmp.Or(errs...)
}
