package kafka

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

var (
	// listenerPrefixPattern matches the listener name in SASL_SSL://host:9093, which Kafka's clients also ignore.
	listenerPrefixPattern = regexp.MustCompile(`^[\w+-]+://`)
	hostNamePattern       = regexp.MustCompile(`^[\w.-]+$`)
	// emptyHostPattern matches an address such as :9092 or PLAINTEXT://:9092 in a list.
	emptyHostPattern = regexp.MustCompile(`(^|[,\s]|://)(:\d+)`)
)

// DefaultToLocalhost sets the host of each address that has none to localhost, as the Java clients do. If bootstrap is
// empty, it uses p's bootstrap.servers. It returns bootstrap unchanged if every address has a host.
func DefaultToLocalhost(bootstrap []string, p Properties) []string {
	list := cmp.Or(strings.Join(bootstrap, ","), p.get("bootstrap.servers", "metadata.broker.list"))
	if !emptyHostPattern.MatchString(list) {
		return bootstrap
	}
	return strings.Split(emptyHostPattern.ReplaceAllString(list, "${1}localhost$2"), ",")
}

// parseAddresses splits comma- or space-separated broker lists into distinct host:port pairs. security is the value of
// security.protocol.
func parseAddresses(lists []string, security string) ([]string, error) {
	var addresses []string
	separator := func(r rune) bool { return r == ',' || unicode.IsSpace(r) }
	all := strings.Join(lists, ",")
	if strings.ContainsAny(all, "@=") {
		return nil, errors.New("a bootstrap address contains credentials or a setting: give only host:port, and put the rest in a file for --command-config")
	}
	if strings.Contains(all, "#") {
		return nil, errors.New("the bootstrap addresses are followed by a # comment: move it to a line of its own")
	}
	for _, input := range strings.FieldsFunc(all, separator) {
		input = strings.Trim(input, `"'`)
		scheme := listenerPrefixPattern.FindString(input)
		address := strings.TrimSuffix(input[len(scheme):], "/")
		if err := validateAddress(address); err != nil {
			return nil, fmt.Errorf("the bootstrap address %q %w", input, err)
		}
		// Ignoring a prefix such as SSL:// could send unencrypted data that the user expects to be encrypted.
		prefixProtocol := strings.ToUpper(strings.TrimSuffix(scheme, "://"))
		if slices.Contains(securityProtocols, prefixProtocol) && prefixProtocol != security {
			return nil, fmt.Errorf("the bootstrap address %q names %s, but security.protocol is %s: set it in a file for --command-config, or drop the prefix",
				input, prefixProtocol, security)
		}
		if !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	if len(addresses) == 0 {
		return nil, errors.New("no broker to connect to: give -b host:port, or bootstrap.servers in the connection file")
	}
	return addresses, nil
}

func validateAddress(address string) error {
	if strings.ContainsAny(address, "<>{}$") {
		return errors.New("is a placeholder: replace it with a broker's host:port")
	}
	if hostNamePattern.MatchString(address) && strings.Trim(address, "0123456789") != "" {
		return fmt.Errorf("has no port: write it like %s:9092", address)
	}
	host, port, err := net.SplitHostPort(address)
	if _, notIP := netip.ParseAddr(host); err != nil || notIP != nil && !hostNamePattern.MatchString(host) {
		return errors.New("is not host:port: write it like broker:9092 or [::1]:9092, with commas between several")
	}
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		return errors.New("has an invalid port: use a number from 1 to 65535")
	}
	return nil
}

func joinAddress(host string, port int32) string {
	return net.JoinHostPort(host, strconv.Itoa(int(port)))
}
