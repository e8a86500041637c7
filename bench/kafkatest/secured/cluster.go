// Package secured starts a real Kafka cluster with TLS and SASL listeners for tests, and writes a client properties
// file for each authentication method. All listeners are on loopback.
package secured

import (
	"cmp"
	"context"
	"crypto/pbkdf2"
	"crypto/sha256"
	"crypto/sha512"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ackbench/bench/cluster/local"
)

// User is the principal of every authentication method, including the client certificate. Password is also the OAuth
// client secret.
const (
	User     = "bench"
	Password = "planted-s3cret-7Qx"
)

// The listener names other than PLAINTEXT, for Cluster.Addresses.
const (
	ListenerTLS           = "TLS"    // SSL, with no client certificate
	ListenerMutualTLS     = "MUTUAL" // SSL, with a required client certificate
	ListenerSASLSSL       = "LOGIN"  // SASL_SSL: PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 and OAUTHBEARER
	ListenerSASLPlaintext = "CLEAR"  // SASL_PLAINTEXT: PLAIN only
)

// AuthMethod is a combination of security protocol and credentials. Each has its own properties file.
type AuthMethod string

// The authentication methods.
const (
	TLS             AuthMethod = "tls"
	MutualTLS       AuthMethod = "mutual-tls"
	Plain           AuthMethod = "plain"
	PlainWithoutTLS AuthMethod = "clear-plain"
	Scram256        AuthMethod = "scram-256"
	Scram512        AuthMethod = "scram-512"
	OAuth           AuthMethod = "oauth"
)

// AuthMethods lists every AuthMethod.
var AuthMethods = []AuthMethod{TLS, MutualTLS, Plain, PlainWithoutTLS, Scram256, Scram512, OAuth}

// Config describes the cluster. The zero value is one broker without an authorizer.
type Config struct {
	Version     string
	BrokerCount int
	// SessionLifetime, if set, is the lifetime of SASL sessions and OAuth tokens, in whole seconds.
	SessionLifetime time.Duration
	// Authorizer denies User every operation that AddACL has not allowed. Anonymous clients, on the plaintext listener
	// and ListenerTLS, are super users.
	Authorizer bool
	// Settings are additional broker settings.
	Settings map[string]string
}

// Cluster is a running secured cluster. BootstrapServers returns its plaintext listener.
type Cluster struct {
	*local.Cluster
	// Dir contains the properties files, ca.pem, and client.pem with its private key.
	Dir    string
	Tokens *TokenServer

	client    Identity
	superUser *kgo.Client
}

// Start starts the cluster and writes its properties files into dir, which must exist.
func Start(ctx context.Context, dir string, config Config) (*Cluster, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	authority := NewCA("test authority")
	broker := authority.Issue("broker", "127.0.0.1")
	c := &Cluster{Dir: dir, client: authority.Issue(User)}
	if err := c.writeFiles(map[string]string{
		"ca.pem":     authority.CertificatePEM(),
		"broker.pem": broker.KeyPEM() + broker.CertificatePEM(),
		"client.pem": c.client.KeyPEM() + c.client.CertificatePEM(),
	}); err != nil {
		return nil, err
	}
	c.Cluster, err = local.Start(ctx, local.Config{
		Version:     config.Version,
		BrokerCount: cmp.Or(config.BrokerCount, 1),
		Settings:    c.buildBrokerSettings(config),
		Listeners: []local.Listener{
			{Name: ListenerTLS, Protocol: "SSL"},
			{Name: ListenerMutualTLS, Protocol: "SSL"},
			{Name: ListenerSASLSSL, Protocol: "SASL_SSL"},
			{Name: ListenerSASLPlaintext, Protocol: "SASL_PLAINTEXT"},
		},
	})
	if err != nil {
		return nil, err
	}
	c.Tokens = NewTokenServer(cmp.Or(config.SessionLifetime, time.Hour))
	c.superUser = must(kgo.NewClient(kgo.SeedBrokers(c.BootstrapServers()...), kgo.DisableClientMetrics()))
	if err := errors.Join(c.writeFiles(c.buildPropertiesFiles()), c.addScramUser(ctx)); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// Close stops the brokers and the token server.
func (c *Cluster) Close() error {
	c.superUser.Close()
	c.Tokens.Close()
	return c.Cluster.Close()
}

// PropertiesFile returns the path of the client properties for method, which include bootstrap.servers.
func (c *Cluster) PropertiesFile(method AuthMethod) string {
	return c.path(string(method) + ".properties")
}

// Secrets returns the strings that no output may contain: Password, a line of the client's private key, and the issued
// tokens.
func (c *Cluster) Secrets() []string {
	return append(c.Tokens.IssuedTokens(), Password, strings.Split(c.client.KeyPEM(), "\n")[2])
}

func (c *Cluster) path(name string) string { return filepath.ToSlash(filepath.Join(c.Dir, name)) }

func (c *Cluster) writeFiles(files map[string]string) (err error) {
	for name, content := range files {
		err = errors.Join(err, os.WriteFile(c.path(name), []byte(content), 0o600))
	}
	return err
}

const (
	plainModule = "org.apache.kafka.common.security.plain.PlainLoginModule required"
	scramModule = "org.apache.kafka.common.security.scram.ScramLoginModule required"
	oauthModule = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required"
)

func (c *Cluster) buildBrokerSettings(config Config) map[string]string {
	plainUsers := fmt.Sprintf("%s user_%s=%q;", plainModule, User, Password)
	settings := map[string]string{
		"ssl.keystore.type":           "PEM",
		"ssl.keystore.location":       c.path("broker.pem"),
		"ssl.truststore.type":         "PEM",
		"ssl.truststore.location":     c.path("ca.pem"),
		"ssl.principal.mapping.rules": "RULE:^CN=(.*)$/$1/",
		"connections.max.reauth.ms":   strconv.FormatInt(config.SessionLifetime.Milliseconds(), 10),

		"listener.name.mutual.ssl.client.auth":               "required",
		"listener.name.clear.sasl.enabled.mechanisms":        "PLAIN",
		"listener.name.clear.plain.sasl.jaas.config":         plainUsers,
		"listener.name.login.sasl.enabled.mechanisms":        "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
		"listener.name.login.plain.sasl.jaas.config":         plainUsers,
		"listener.name.login.scram-sha-256.sasl.jaas.config": scramModule + ";",
		"listener.name.login.scram-sha-512.sasl.jaas.config": scramModule + ";",
		"listener.name.login.oauthbearer.sasl.jaas.config":   oauthModule + ` unsecuredLoginStringClaim_sub="broker";`,
	}
	if config.Authorizer {
		settings["authorizer.class.name"] = "org.apache.kafka.metadata.authorizer.StandardAuthorizer"
		settings["super.users"] = "User:ANONYMOUS"
	}
	maps.Copy(settings, config.Settings)
	return settings
}

func (c *Cluster) buildPropertiesFiles() map[string]string {
	formatFile := func(listener, protocol string, lines ...string) string {
		if strings.HasSuffix(protocol, "SSL") {
			lines = append(lines, "ssl.truststore.type=PEM", "ssl.truststore.location="+c.path("ca.pem"))
		}
		return fmt.Sprintf("bootstrap.servers=%s\nsecurity.protocol=%s\n%s\n", strings.Join(c.Addresses(listener), ","), protocol, strings.Join(lines, "\n"))
	}
	formatSASL := func(mechanism, module string) string {
		return fmt.Sprintf("sasl.mechanism=%s\nsasl.jaas.config=%s username=%q password=%q;", mechanism, module, User, Password)
	}
	files := map[string]string{}
	for method, content := range map[AuthMethod]string{
		TLS:             formatFile(ListenerTLS, "SSL"),
		MutualTLS:       formatFile(ListenerMutualTLS, "SSL", "ssl.keystore.type=PEM", "ssl.keystore.location="+c.path("client.pem")),
		Plain:           formatFile(ListenerSASLSSL, "SASL_SSL", formatSASL("PLAIN", plainModule)),
		PlainWithoutTLS: formatFile(ListenerSASLPlaintext, "SASL_PLAINTEXT", formatSASL("PLAIN", plainModule)),
		Scram256:        formatFile(ListenerSASLSSL, "SASL_SSL", formatSASL("SCRAM-SHA-256", scramModule)),
		Scram512:        formatFile(ListenerSASLSSL, "SASL_SSL", formatSASL("SCRAM-SHA-512", scramModule)),
		OAuth: formatFile(ListenerSASLSSL, "SASL_SSL", "sasl.mechanism=OAUTHBEARER", "sasl.oauthbearer.token.endpoint.url="+c.Tokens.URL,
			"sasl.login.callback.handler.class=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginCallbackHandler",
			fmt.Sprintf("sasl.jaas.config=%s clientId=%q clientSecret=%q;", oauthModule, User, Password)),
	} {
		files[filepath.Base(c.PropertiesFile(method))] = content
	}
	return files
}

func (c *Cluster) addScramUser(ctx context.Context) error {
	const iterations, sha256Mechanism, sha512Mechanism = 4096, 1, 2
	salt := []byte("a salt for tests")
	// Kafka accepts only one mechanism per user in a request.
	for mechanism, saltedPassword := range map[int8][]byte{
		sha256Mechanism: must(pbkdf2.Key(sha256.New, Password, salt, iterations, sha256.Size)),
		sha512Mechanism: must(pbkdf2.Key(sha512.New, Password, salt, iterations, sha512.Size)),
	} {
		request := kmsg.AlterUserSCRAMCredentialsRequest{Upsertions: []kmsg.AlterUserSCRAMCredentialsRequestUpsertion{
			{Name: User, Mechanism: mechanism, Iterations: iterations, Salt: salt, SaltedPassword: saltedPassword},
		}}
		response, err := request.RequestWith(ctx, c.superUser)
		if err == nil {
			err = kerr.ErrorForCode(response.Results[0].ErrorCode)
		}
		if err != nil {
			return fmt.Errorf("adding a SCRAM user: %w", err)
		}
	}
	return c.waitForAllBrokers(ctx, kmsg.NewPtrDescribeUserSCRAMCredentialsRequest(), func(response kmsg.Response) bool {
		users := response.(*kmsg.DescribeUserSCRAMCredentialsResponse).Results
		return len(users) == 1 && len(users[0].CredentialInfos) == 2
	})
}

// AddACL allows User an operation on the resources whose names start with prefix. The cluster resource is named
// kafka-cluster. It returns once every broker has the ACL.
func (c *Cluster) AddACL(ctx context.Context, operation kmsg.ACLOperation, resource kmsg.ACLResourceType, prefix string) error {
	acl := kmsg.CreateACLsRequestCreation{
		ResourceType: resource, ResourceName: prefix, ResourcePatternType: kmsg.ACLResourcePatternTypePrefixed,
		Principal: "User:" + User, Host: "*", Operation: operation, PermissionType: kmsg.ACLPermissionTypeAllow,
	}
	response, err := (&kmsg.CreateACLsRequest{Creations: []kmsg.CreateACLsRequestCreation{acl}}).RequestWith(ctx, c.superUser)
	if err == nil {
		err = kerr.ErrorForCode(response.Results[0].ErrorCode)
	}
	if err != nil {
		return fmt.Errorf("adding an ACL: %w", err)
	}
	return c.waitForAllBrokers(ctx, &kmsg.DescribeACLsRequest{
		ResourceType: resource, ResourceName: &prefix, ResourcePatternType: acl.ResourcePatternType,
		Operation: operation, PermissionType: acl.PermissionType,
	}, func(response kmsg.Response) bool { return len(response.(*kmsg.DescribeACLsResponse).Resources) > 0 })
}

// waitForAllBrokers polls each broker with request until isApplied accepts its response.
func (c *Cluster) waitForAllBrokers(ctx context.Context, request kmsg.Request, isApplied func(kmsg.Response) bool) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	for _, node := range c.Brokers() {
		for {
			response, err := c.superUser.Broker(int(node.ID())).RetriableRequest(ctx, request)
			if err != nil {
				return fmt.Errorf("waiting for broker %d: %w", node.ID(), err)
			}
			if isApplied(response) {
				break
			}
			time.Sleep(10 * time.Millisecond)
		}
	}
	return nil
}
