package local

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Config describes a cluster. The zero value is three brokers of the default version.
type Config struct {
	// Version is a release such as 3.9.2. If empty, it is the version in KAFKA_HOME, or else DefaultVersion.
	Version string
	// BrokerCount is 3 if zero.
	BrokerCount int
	// Settings are broker settings. They also apply to the controller, which handles topic defaults, leader elections
	// and authorization.
	Settings map[string]string
	// FullJIT enables the C2 compiler. The brokers become faster, but need minutes of load to reach a steady state.
	FullJIT bool
	// GetExtraJVMFlags, if set, is called at each start of node id. Its flags override the others.
	GetExtraJVMFlags func(id int32) []string
	// HasMetricsAgent gives each broker a read-only Jolokia agent, if that can be downloaded.
	HasMetricsAgent bool
	// HasFollowerFetching sets replica.selector.class. With any selector, each broker is in a rack of its own, rack-ID.
	HasFollowerFetching bool
	// AdvertisedAddress, if set, returns the plaintext address that broker id advertises instead of bound. Clients and
	// the other brokers then connect to it. It is called again for the same id if Start retries with new ports.
	AdvertisedAddress func(id int32, bound string) (string, error)
	// ControllerAddress, if set, returns the address that broker id uses for the controller instead of bound. Like
	// AdvertisedAddress, it may be called again.
	ControllerAddress func(id int32, bound string) (string, error)
	// Listeners are opened on every broker in addition to PLAINTEXT. Their TLS and SASL configuration belongs in
	// Settings.
	Listeners []Listener
	// OnProgress is called with a message before each slow step.
	OnProgress func(string)
}

// Listener is a named port on every broker.
type Listener struct {
	// Name is in upper case, such as SECURE. The listener's settings start with listener.name.secure.
	Name string
	// Protocol is PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL.
	Protocol string
}

var (
	plaintextListener  = Listener{Name: "PLAINTEXT", Protocol: "PLAINTEXT"}
	controllerListener = Listener{Name: "CONTROLLER", Protocol: "PLAINTEXT"}
	securityProtocols  = []string{"PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"}

	listenerNamePattern = regexp.MustCompile(`^[A-Z][A-Z0-9_]*$`)
	settingNamePattern  = regexp.MustCompile(`^[\w.-]+$`)
)

// reservedSettings cannot be overridden: they keep the nodes on loopback, in the data directory and in one cluster.
var reservedSettings = []string{
	"listeners", "advertised.listeners", "listener.security.protocol.map",
	"inter.broker.listener.name", "security.inter.broker.protocol", "controller.listener.names",
	"controller.quorum.voters", "controller.quorum.bootstrap.servers", "zookeeper.connect",
	"log.dir", "log.dirs", "metadata.log.dir",
	"node.id", "broker.id", "process.roles",
}

// maxBrokers is far more JVMs than one machine can measure.
const maxBrokers = 32

// resolve validates c and returns it with the defaults applied.
func (c Config) resolve() (Config, error) {
	c.BrokerCount = cmp.Or(c.BrokerCount, 3)
	if c.BrokerCount < 1 || c.BrokerCount > maxBrokers {
		return c, fmt.Errorf("a local cluster cannot have %d brokers: choose from 1 to %d", c.BrokerCount, maxBrokers)
	}
	if c.OnProgress == nil {
		c.OnProgress = func(string) {}
	}
	c.Settings = maps.Clone(c.Settings)
	for _, name := range slices.Sorted(maps.Keys(c.Settings)) {
		if !settingNamePattern.MatchString(name) {
			name, _, _ = strings.Cut(name, "=") // the text after = may be a secret
			return c, fmt.Errorf("%q is not the name of a broker setting: write one such as num.io.threads", name)
		}
		if slices.Contains(reservedSettings, name) {
			return c, fmt.Errorf("the broker setting %s cannot be changed, because the local cluster chooses its own addresses, ids and directories: remove it", name)
		}
	}
	usedNames := []string{plaintextListener.Name, controllerListener.Name}
	for _, l := range c.Listeners {
		if !listenerNamePattern.MatchString(l.Name) || slices.Contains(usedNames, l.Name) {
			return c, fmt.Errorf("a listener cannot be named %q: use upper-case letters, and none of %s", l.Name, strings.Join(usedNames, ", "))
		}
		if !slices.Contains(securityProtocols, l.Protocol) {
			return c, fmt.Errorf("listener %s has the unknown protocol %q: use one of %s", l.Name, l.Protocol, strings.Join(securityProtocols, ", "))
		}
		usedNames = append(usedNames, l.Name)
	}
	return c, nil
}
