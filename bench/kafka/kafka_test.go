package kafka

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ackbench/bench/kafkatest/secured"
)

const sessionLifetime = 4 * time.Second

var kafkaVersion = flag.String("kafka", "", "the release of Kafka to test on, such as 3.9.2")

func TestAdminAndAuthenticationOnKafka(t *testing.T) {
	if testing.Short() {
		t.Skip("needs real Kafka")
	}
	cluster, err := secured.Start(t.Context(), t.TempDir(), secured.Config{Version: *kafkaVersion, SessionLifetime: sessionLifetime, Authorizer: true})
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, cluster.Close()) })
	superUser := newAdmin(t, cluster.BootstrapServers(), Properties{})

	t.Run("administration", func(t *testing.T) { checkAdministration(t, superUser) })
	t.Run("description", func(t *testing.T) {
		described := must(superUser.DescribeCluster(t.Context()))
		release := cluster.Version()[:strings.LastIndex(cluster.Version(), ".")]
		if !strings.Contains(described.Version, release) || described.Features["metadata.version"] == 0 ||
			described.Brokers[0].Config["connections.max.reauth.ms"] != "4000" {
			t.Errorf("Kafka %s is described as %+v", release, described)
		}
		assertNoSecret(t, described)
	})
	t.Run("authorization errors", func(t *testing.T) { checkAuthorizationErrors(t, cluster, superUser) })
	t.Run("diagnoses", func(t *testing.T) { checkRealDiagnoses(t, cluster) })
	t.Run("authentication", func(t *testing.T) {
		requireNoError(t, cluster.AddACL(t.Context(), kmsg.ACLOperationAll, kmsg.ACLResourceTypeTopic, "allowed-"))
		var authentications sync.WaitGroup
		for _, method := range secured.AuthMethods {
			authentications.Go(func() { t.Run(string(method), func(t *testing.T) { checkAuthMethod(t, cluster, method) }) })
		}
		authentications.Wait()
		if tokens := len(cluster.Tokens.IssuedTokens()); tokens < 3 {
			t.Errorf("%d tokens were issued, expected at least 3 for more than two session lifetimes", tokens)
		}
	})
}

type readErrorCounter struct{ atomic.Int32 }

func (d *readErrorCounter) OnBrokerRead(_ kgo.BrokerMetadata, _ int16, _ int, _, _ time.Duration, err error) {
	if err != nil {
		d.Add(1)
	}
}

// checkAuthMethod uses one Conn and one franz-go client for more than two session lifetimes.
func checkAuthMethod(t *testing.T, cluster *secured.Cluster, method secured.AuthMethod) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	p := must(ReadProperties(cluster.PropertiesFile(method)))
	if ignored := p.DescribeIgnoredKeys(); ignored != nil {
		t.Errorf("ignored %v", ignored)
	}
	admin, topic := newAdmin(t, nil, p), "allowed-"+string(method)
	requireNoError(t, admin.CreateTopic(ctx, TopicSpec{Name: topic, Partitions: 1, ReplicationFactor: 1}))
	_, err := admin.WaitForTopic(ctx, topic)
	requireNoError(t, err)
	c, err := admin.dialer.DialAny(ctx)
	requireNoError(t, err)
	defer c.Close()
	if hasSession := strings.HasPrefix(admin.dialer.Security(), "SASL"); c.ReauthenticateAt().IsZero() == hasSession || time.Until(c.ReauthenticateAt()) > sessionLifetime*85/100 {
		t.Errorf("%s re-authenticates at %v", admin.dialer.Security(), c.ReauthenticateAt())
	}
	var readErrors readErrorCounter
	client := must(kgo.NewClient(append(admin.dialer.ClientOptions(), kgo.WithHooks(&readErrors),
		kgo.DefaultProduceTopic(topic), kgo.ConsumeTopics(topic), kgo.FetchMaxWait(100*time.Millisecond))...))
	defer client.Close()

	for i, end := 0, time.Now().Add(2*sessionLifetime+time.Second); time.Now().Before(end); i++ {
		_, err := c.RoundTrip(ctx, newMetadataRequest(topic))
		requireNoError(t, err)
		requireNoError(t, client.ProduceSync(ctx, kgo.StringRecord(fmt.Sprint(i))).FirstErr())
		if records := client.PollFetches(ctx).Records(); len(records) != 1 || string(records[0].Value) != fmt.Sprint(i) {
			t.Fatalf("record %d was consumed as %v", i, records)
		}
		time.Sleep(250 * time.Millisecond)
	}
	// The socket must still work after being idle for a whole session lifetime.
	time.Sleep(sessionLifetime)
	_, err = c.Request(ctx, &kmsg.MetadataRequest{Version: 12})
	requireNoError(t, err)
	if readErrors.Load() > 0 {
		t.Errorf("the franz-go client had %d read errors", readErrors.Load())
	}
}

func checkAuthorizationErrors(t *testing.T, cluster *secured.Cluster, superUser *Admin) {
	ctx := t.Context()
	requireNoError(t, superUser.CreateTopic(ctx, TopicSpec{Name: "denied", Partitions: 1, ReplicationFactor: 1}))
	user := newAdmin(t, nil, must(ReadProperties(cluster.PropertiesFile(secured.Scram512))))
	errorOnly := func(_ any, err error) error { return err }
	for acl, err := range map[string]error{
		"Create on topic new":             user.CreateTopic(ctx, TopicSpec{Name: "new", Partitions: 1, ReplicationFactor: 1}),
		"Delete on topic denied":          user.DeleteTopics(ctx, "denied"),
		"Describe on topic denied":        errorOnly(user.ListOffsets(ctx, "denied", LogStartOffset)),
		"DescribeConfigs on topic denied": errorOnly(user.DescribeTopicConfig(ctx, "denied")),
		"Read on group g":                 errorOnly(user.FindCoordinator(ctx, GroupCoordinator, "g")),
		"Write on transactional id x":     errorOnly(user.FindCoordinator(ctx, TransactionCoordinator, "x")),
		"Delete on group g":               user.DeleteGroups(ctx, "g"),
	} {
		requireErrorContains(t, err, acl)
	}
	if err := errorOnly(user.WaitForTopic(ctx, "denied")); !errors.Is(err, kerr.TopicAuthorizationFailed) {
		t.Errorf("waiting for an unauthorized topic: %v", err)
	}
	if described := must(user.DescribeCluster(ctx)); described.Brokers[0].Config != nil || described.Security != "SASL_SSL SCRAM-SHA-512" {
		t.Errorf("without ACLs the cluster is described as %+v", described)
	}
}

func checkRealDiagnoses(t *testing.T, cluster *secured.Cluster) {
	readProperties := func(method secured.AuthMethod) Properties {
		return must(ReadProperties(cluster.PropertiesFile(method)))
	}
	tls, mutual := readProperties(secured.TLS), readProperties(secured.MutualTLS)
	invalidJAAS := fmt.Sprintf("Module required username=bench password=%q clientId=bench clientSecret=%[1]q;", badPassword)
	untrustedCA := secured.NewCA("untrusted")
	byName := slices.Clone(cluster.Addresses(secured.ListenerTLS))
	byName[0] = strings.Replace(byName[0], "127.0.0.1", "localhost", 1)
	checkDiagnoses(t, []diagnosisCase{
		{"plaintext to TLS", cluster.Addresses(secured.ListenerTLS), Properties{}, StepTLS, true, "expects TLS"},
		{"TLS to plaintext", cluster.BootstrapServers(), tls, StepTLS, true, "is a plaintext port"},
		{"SASL_SSL to SASL_PLAINTEXT", cluster.Addresses(secured.ListenerSASLPlaintext), readProperties(secured.Plain), StepTLS, true, "security.protocol=SASL_PLAINTEXT"},
		{"no SASL", cluster.Addresses(secured.ListenerSASLSSL), tls, StepAuthentication, true, "requires SASL authentication (it offers "},
		{"no SASL without TLS", cluster.Addresses(secured.ListenerSASLPlaintext), Properties{}, StepAuthentication, true, "(it offers PLAIN)"},
		{"SASL to a plaintext listener", cluster.BootstrapServers(), newPlainProperties(password), StepAuthentication, true, "does not use SASL authentication"},
		{"wrong PLAIN password", nil, readProperties(secured.Plain).with("sasl.jaas.config", invalidJAAS), StepAuthentication, true, "rejected PLAIN authentication"},
		{"wrong SCRAM password", nil, readProperties(secured.Scram256).with("sasl.jaas.config", invalidJAAS), StepAuthentication, true, "rejected SCRAM-SHA-256 authentication"},
		{"wrong client secret", nil, readProperties(secured.OAuth).with("sasl.jaas.config", invalidJAAS), StepAuthentication, true, "HTTP 401 invalid_client"},
		{"bad token", nil, readProperties(secured.OAuth).with("sasl.jaas.config", "Module required oauth.access.token=planted.token;"), StepAuthentication, true, "rejected OAUTHBEARER authentication"},
		{"wrong mechanism", nil, readProperties(secured.PlainWithoutTLS).with("sasl.mechanism", "SCRAM-SHA-512"), StepAuthentication, true, "set sasl.mechanism to one of PLAIN"},
		{"untrusted", nil, tls.with("ssl.truststore.location", "", "ssl.ca.pem", untrustedCA.CertificatePEM()), StepTLS, true, `not trusted (issued by "CN=test authority")`},
		{"wrong host name", byName, tls, StepTLS, true, "for another host name"},
		{"no client certificate", nil, mutual.with("ssl.keystore.location", ""), StepTLS, true, "needs a client certificate"},
		{"no client certificate under TLS 1.2", nil, mutual.with("ssl.keystore.location", "", "ssl.enabled.protocols", "TLSv1.2"), StepTLS, true, "needs a client certificate"},
		{"untrusted client certificate", nil, mutual.with("ssl.keystore.location", "", "ssl.key.pem", untrustedCA.KeyPEM(), "ssl.certificate.pem", untrustedCA.CertificatePEM()),
			StepTLS, true, "did not accept the client certificate"},
	})
}
