package plan

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// connectionKeys are the properties that package kafka reads, and ssl.crl.location, which resembles one of them.
var connectionKeys = strings.Fields(`
	client.id security.protocol java.security.auth.login.config enable.ssl.certificate.verification
	https.ca.location https.ca.pem sasl.jaas.config sasl.mechanism sasl.mechanisms sasl.username sasl.password
	sasl.login.callback.handler.class sasl.client.callback.handler.class sasl.oauthbearer.method sasl.oauthbearer.scope
	sasl.oauthbearer.extensions sasl.oauthbearer.token.endpoint.url sasl.oauthbearer.client.id sasl.oauthbearer.client.secret
	sasl.oauthbearer.client.credentials.client.id sasl.oauthbearer.client.credentials.client.secret
	ssl.protocol ssl.enabled.protocols ssl.endpoint.identification.algorithm ssl.ca.location ssl.ca.pem ssl.crl.location
	ssl.certificate.location ssl.certificate.pem ssl.key.location ssl.key.pem ssl.key.password
	ssl.keystore.location ssl.keystore.password ssl.keystore.type ssl.keystore.key ssl.keystore.certificate.chain
	ssl.truststore.location ssl.truststore.password ssl.truststore.type ssl.truststore.certificates`)

var (
	// unusedKey matches the properties of Kafka's clients that set nothing here, and those of the
	// serializers, interceptors and schema registry clients that share their files.
	unusedKey = regexp.MustCompile(`^((key|value|metrics?|metadata|topic\.metadata|log|auto|share|statistics|basic|bearer|http|use|specific)\..+|` +
		`(session|heartbeat|max\.poll|default\.api)\.(timeout|interval)\.ms|(allow\.auto\.create|exclude\.internal)\.topics|` +
		`enable\.(metrics\.push|auto\.offset\.store|partition\.eof)|receive\.message\.max\.bytes|max\.retries)$|` +
		`(^|\.)(schema|registry|confluent|interceptor|converter|(de)?serializer)\.`)

	// frameworkKey matches, in dotted form, a key in the namespace in which a framework configures Kafka's clients.
	frameworkKey = regexp.MustCompile(`^(spring\.(cloud\.stream\.)?kafka|mp\.messaging)\.`)
	// clientNamespace matches the dotted prefixes under which a property is meant for a Kafka client, as in
	// kafka.producers.default., producer.override. and CONNECT_PRODUCER_.
	clientNamespace = regexp.MustCompile(`(^|\.)(kafka|producers?|consumers?|override|connect)\.`)
	// producerOnlyKeys mean nothing to any other software, whatever their prefix.
	producerOnlyKeys = []string{"acks", "enable.idempotence", "linger.ms", "max.in.flight.requests.per.connection"}

	wordSeparator = regexp.MustCompile(`[^a-z0-9]+`)
	clientPrefix  = regexp.MustCompile(`^(producer|consumer|admin)\.`)
)

// listEffectiveKeys returns the properties that set something.
var listEffectiveKeys = sync.OnceValue(func() []string {
	var keys []string
	for _, a := range axes {
		keys = append(keys, a.propertyKeys...)
	}
	for _, o := range options {
		keys = append(keys, o.propertyKeys...)
	}
	return append(keys, connectionKeys...)
})

// listKnownKeys returns the effective properties, and those that are reported as not honoured.
var listKnownKeys = sync.OnceValue(func() []string {
	keys := slices.Clone(listEffectiveKeys())
	for _, u := range unsupportedProperties {
		for _, pair := range u.keys {
			key, _, _ := strings.Cut(pair, "=")
			keys = append(keys, key)
		}
	}
	return keys
})

func trimClientPrefix(key string) string { return clientPrefix.ReplaceAllString(key, "") }

// toDotted writes a key in lower case, with one dot between words.
func toDotted(key string) string {
	return strings.Trim(wordSeparator.ReplaceAllString(strings.ToLower(key), "."), ".")
}

// removeSeparators makes batch.size, BATCH_SIZE and batchSize equal.
func removeSeparators(key string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, key)
}

// maxKeyLength bounds the keys that are compared with known ones. Longer ones are lines of a pasted certificate.
const maxKeyLength = 200

// findMisspeltKey returns the one of candidates that key differs from only by case, separators or a
// typing error, or "" if there is none.
func findMisspeltKey(key string, candidates []string) (nearest string) {
	const minLengthForTwoEdits = 8
	letters, nearestDistance := removeSeparators(key), 3
	for _, candidate := range candidates {
		expected := removeSeparators(candidate)
		if max(len(letters)-len(expected), len(expected)-len(letters)) >= nearestDistance {
			continue
		}
		distance := levenshtein.ComputeDistance(letters, expected)
		allowsTwoEdits := len(expected) >= minLengthForTwoEdits && strings.Contains(candidate, ".") || isAnagram(letters, expected)
		if distance < nearestDistance && (distance < 2 || allowsTwoEdits) {
			nearest, nearestDistance = candidate, distance
		}
	}
	return nearest
}

func isAnagram(a, b string) bool {
	return slices.Equal(slices.Sorted(slices.Values([]byte(a))), slices.Sorted(slices.Values([]byte(b))))
}

// findIntendedKey returns the property of which key is a misspelt or prefixed form, or "" if there is none.
func findIntendedKey(key string) string {
	dotted := toDotted(key)
	bare := trimClientPrefix(dotted)
	for _, a := range axes {
		if len(a.propertyKeys) > 0 && removeSeparators(a.name) == removeSeparators(bare) {
			return a.propertyKeys[0]
		}
	}
	if misspelt := findMisspeltKey(bare, listKnownKeys()); misspelt != "" || unusedKey.MatchString(bare) {
		return misspelt
	}
	for suffix, found := bare, true; found; _, suffix, found = strings.Cut(suffix, ".") {
		if slices.Contains(producerOnlyKeys, suffix) {
			return suffix
		}
		if !clientNamespace.MatchString(strings.TrimSuffix(bare, suffix)) {
			continue
		}
		if misspelt := findMisspeltKey(suffix, listEffectiveKeys()); misspelt != "" {
			return misspelt
		}
	}
	return ""
}

// requiresValue reports whether an empty value of the key would silently select a default that affects results.
func requiresValue(key string) bool {
	return key == "security.protocol" ||
		slices.ContainsFunc(axes, func(a axis) bool { return slices.Contains(a.propertyKeys, key) }) ||
		slices.ContainsFunc(options, func(o option) bool { return o.affectsResults && slices.Contains(o.propertyKeys, key) })
}

// checkProperty returns why a property would not have the effect that its author expects, or nil.
// The error never contains the value, which may be secret.
func checkProperty(key, value string) error {
	bare := trimClientPrefix(key)
	switch {
	case value == "" && requiresValue(bare):
		return fmt.Errorf("%s has an empty value: set one, or remove the key", key)
	case slices.Contains(listKnownKeys(), bare), len(key) > maxKeyLength,
		strings.HasPrefix(key, "//"), strings.HasPrefix(key, ";"): // Java ignores such comments as unknown keys
		return nil
	case key == "driverClass":
		return fmt.Errorf("%s belongs to an OpenMessaging Benchmark driver file: copy only the lines of its commonConfig, producerConfig and consumerConfig", key)
	case value == "" && slices.Contains([]string{"spring", "kafka", "producer", "consumer"}, key):
		return fmt.Errorf("%s: begins a YAML section, as in Spring Boot's application.yml: write each Kafka property as key=value", key)
	case key == "export" || key == "-" || key == "-X": // a shell script, a Compose file or kcat's arguments
		if name, _ := cutPair(value); findIntendedKey(name) != "" {
			return fmt.Errorf("%q is not a Kafka client property: write %s", key+" "+name, findIntendedKey(name))
		}
	}
	if intended := findIntendedKey(key); intended != "" {
		return fmt.Errorf("%+q is not a Kafka client property: write %s", key, intended)
	}
	if frameworkKey.MatchString(toDotted(key)) {
		return fmt.Errorf("%+q is a framework's setting, not a Kafka client property: write Kafka's own key, or remove it", key)
	}
	return nil
}

// CheckProperties rejects the client properties that are misspelt, empty, or written as a framework
// or an environment variable spells them. Keys that belong to other software are accepted.
func CheckProperties(properties map[string]string) error {
	const maxReported = 8
	var problems []string
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		if err := checkProperty(key, properties[key]); err != nil {
			problems = append(problems, err.Error())
		}
	}
	if len(problems) > maxReported {
		problems = append(problems[:maxReported], fmt.Sprintf("and %d more", len(problems)-maxReported))
	}
	if len(problems) > 0 {
		return fmt.Errorf("the property %s", strings.Join(problems, "; "))
	}
	return nil
}
