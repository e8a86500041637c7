package kafka

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"golang.org/x/text/encoding/unicode"
)

const (
	// specialCharPassword contains characters that are special in properties files and shells.
	specialCharPassword = `planted;a=b#c ${HOME} é//x`
	// javaProperties has a line continuation, and a prefixed sasl.jaas.config that must not take precedence.
	javaProperties = `security.protocol=SASL_PLAINTEXT
# a comment
sasl.mechanism=PLAIN
sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required \
	username="$ConnectionString" \
	password="` + specialCharPassword + `";
consumer.sasl.jaas.config=Module required username="other" password="planted-other";
`
	saslProperties = "security.protocol=sasl_plaintext\nsasl.mechanisms=PLAIN\n"
	jaasFile       = `// KafkaClient { is below
KafkaServer { Module required username="admin" password="planted-admin"; };
KafkaClient {
  Module required /* who */
  username = "$ConnectionString" // the rest
  password = "` + specialCharPassword + `";
};`
)

func TestReadPropertiesAcceptsFormatVariants(t *testing.T) {
	brokers := startFakeCluster(t, kfake.EnableSASL(), kfake.Superuser("PLAIN", "$ConnectionString", specialCharPassword), kfake.Superuser("PLAIN", "kcat", `planted\new\`)).ListenAddrs()
	windows := strings.ReplaceAll(javaProperties, "\n", "\r\n")
	for name, text := range map[string]string{
		"clean":                  javaProperties,
		"byte-order mark, CRLF":  "\uFEFF" + windows,
		"UTF-16":                 must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)),
		"trailing spaces":        strings.ReplaceAll(windows, "\r", " \t\r"),
		"escaped quotes":         strings.ReplaceAll(javaProperties, `"`, `\"`),
		"single quotes":          strings.ReplaceAll(javaProperties, `"`, `'`),
		"no semicolon":           strings.ReplaceAll(javaProperties, `";`, `"`),
		"only prefixed":          strings.NewReplacer("\nsasl.", "\nproducer.sasl.", "security.protocol", "producer.security.protocol").Replace(javaProperties),
		"librdkafka":             saslProperties + "sasl.username = $ConnectionString\nsasl.password = " + specialCharPassword,
		"literal backslashes":    "sasl.password=planted\\new\\\nsasl.username=kcat\n" + saslProperties,
		"JAAS file in directory": saslProperties,
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			if text == saslProperties {
				writeFile(t, dir, "kafka_client_jaas.conf", jaasFile)
			}
			p, err := ReadProperties(writeFile(t, dir, "client.properties", text))
			requireNoError(t, err)
			requireNoError(t, tryDial(t, brokers, p))
			assertNoSecret(t, p)
		})
	}
	t.Run("KAFKA_OPTS", func(t *testing.T) {
		t.Setenv("KAFKA_OPTS", "-Xmx1g -Djava.security.auth.login.config="+writeFile(t, t.TempDir(), "login", jaasFile))
		requireNoError(t, tryDial(t, brokers, newProperties("security.protocol", "SASL_PLAINTEXT", "sasl.mechanism", "PLAIN")))
	})
}

func TestInvalidPropertiesFiles(t *testing.T) {
	const jaasPrefix, oauth = saslProperties + "sasl.jaas.config=", "security.protocol=SASL_SSL\nsasl.mechanism=OAUTHBEARER\n"
	for _, c := range []struct{ text, expectedText string }{
		{"a=b\nssl.key.password=planted\\u12", "near line"},
		{"=planted", "key=value"},
		{"\xfe\xed\xfe\xed\x00\x00planted", "not a properties file"},
		{strings.Repeat("#", maxFileBytes+1), "larger than 4 MiB"},
		{"sasl.password=planted\xe9", "not in UTF-8"},
		{"security.protocol=SSL\\\nssl.key.password=planted", "security.protocol must be"},
		{"security.protocol=SASL_SSL\nsasl.mechanism=GSSAPI", "Kerberos"},
		{"security.protocol=SASL_SSL", "sasl.mechanism is not set"},
		{"security.protocol=SASL_SSL\nsasl.mechanism=planted", "sasl.mechanism must be"},
		{saslProperties, "needs a user name and a password"},
		{jaasPrefix + "Module required\nusername=\"a\"\npassword=\"planted\";", "with a backslash"},
		{jaasPrefix + `Module required username="a" password="planted;`, "option 2"},
		{jaasPrefix + `Module required username=“a” password=“planted”;`, "straight quotes"},
		{jaasPrefix + `password="planted"`, "must start with a login module"},
		{jaasPrefix + `Module required username='{{ CLUSTER_API_KEY }}' password='planted';`, "user name is still a placeholder"},
		{saslProperties + "sasl.username='a'\nsasl.password='planted'", "user name has quotes"},
		{jaasPrefix + `Module required username="a" password="planted";` + "\nsasl.username=b", "keep one of the two"},
		{saslProperties + "sasl.mechanism=SCRAM-SHA-512", "differ: keep one"},
		{oauth, "needs an https://"},
		{oauth + "sasl.oauthbearer.token.endpoint.url=https://a:planted@[", "needs an https://"},
		{"security.protocol=SSL\nssl.truststore.location=<path>", "ssl.truststore.location is still a placeholder"},
		{"security.protocol=SSL\nssl.truststore.location=missing.jks", "missing.jks"},
		{"security.protocol=SSL\nssl.truststore.location=certs\\\nssl.truststore.password=planted", "must name a file"},
		{"security.protocol=SSL\nssl.truststore.location=C:\\certs\\trust.jks", "write each backslash in a path"},
		{"client.id=a\\\nssl.key.password=planted", "client.id seems to hold a secret"},
		{"security.protocol=SSL\nssl.key.location=-----BEGIN PRIVATE KEY----- planted", "must name a file"},
		{"security.protocol=SSL\nssl.keystore.key=-----BEGIN PRIVATE KEY-----\nplanted\n-----END PRIVATE KEY-----", "with a backslash"},
	} {
		p, err := ReadProperties(writeFile(t, t.TempDir(), "client.properties", c.text))
		if err == nil {
			_, err = NewDialer([]string{"a:1"}, p)
		}
		requireErrorContains(t, err, c.expectedText)
		assertNoSecret(t, []any{p.ClientSettings(), p.DescribeIgnoredKeys()})
	}
	_, err := ReadProperties(filepath.Join(t.TempDir(), "none"))
	requireErrorContains(t, err, "cannot read the connection file")
}

func TestTwoJAASFilesInDirectoryAreAmbiguous(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, dir, "jaas.conf", jaasFile)
	other := writeFile(t, dir, "prod_jaas.conf", jaasFile)
	p := must(ReadProperties(writeFile(t, dir, "client.properties", saslProperties)))
	_, err := NewDialer([]string{"a:1"}, p)
	requireErrorContains(t, err, "choose one")
	requireNoError(t, os.Remove(other))
	must(NewDialer([]string{"a:1"}, p))
}

func TestPropertiesAreClassified(t *testing.T) {
	original := must(ReadProperties(writeFile(t, t.TempDir(), "client.properties", javaProperties+`
bootstrap.servers=a:1
client.id=mine
client.dns.lookup=use_all_dns_ips
acks=all
producer.linger.ms="5"
key.serializer=Bytes
send.buffer.bytes=1048576
socket.nagle.disable=false
partitioner.ignore.keys=true
ssl.truststore.location=unused.jks
sasl.client.callback.handler.class=com.example.Handler
basic.auth.user.info=me:planted
schema.registry.url=https://me:planted@127.0.0.1
schema.registry.ssl.key.password=planted
MIGHAgEAplantedMBMGByq+GSM49==
`)))
	p := original.with("acks", "1")
	if got, expected := p.ClientSettings(), map[string]string{
		"acks": "1", "producer.linger.ms": "5", "key.serializer": "Bytes",
		"send.buffer.bytes": "1048576", "socket.nagle.disable": "false", "partitioner.ignore.keys": "true",
	}; !maps.Equal(got, expected) {
		t.Errorf("client settings are %v, expected %v", got, expected)
	}
	expected := []string{"consumer.sasl.jaas.config", "sasl.client.callback.handler.class", "schema.registry.url", "ssl.truststore.location"}
	for i := range expected {
		expected[i] += " is not honoured"
	}
	if got := p.DescribeIgnoredKeys(); !slices.Equal(got, expected) {
		t.Errorf("ignored %v, expected %v", got, expected)
	}
	if id := must(NewDialer(nil, p)).ClientID(); id != "mine" || original.ClientSettings()["acks"] != "all" {
		t.Errorf("got the client id %q, and the original has %v", id, original.ClientSettings())
	}
}

func FuzzJAAS(f *testing.F) {
	for _, seed := range []string{specialCharPassword, jaasFile, `a\"b`, `M required a=b c = 'd' e="";`, "M required a=\"\\", "/*"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		// For any input, parseJAAS returns, and its error does not quote the input.
		if _, err := parseJAAS(text + "planted"); err != nil {
			assertNoSecret(t, err)
		}
		findClientSection(text)
		quoted := `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"`
		entry, err := parseJAAS("a.Module required password=" + quoted + " username=u;")
		if expected := map[string]string{"password": text, "username": "u"}; err != nil || !maps.Equal(entry.options, expected) {
			t.Errorf("%s was parsed as %q, %v", quoted, entry.options, err)
		}
	})
}
