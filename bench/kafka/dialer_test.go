package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/segmentio/kafka-go/protocol/metadata"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"ackbench/bench/kafkatest/secured"
)

func TestParseAddresses(t *testing.T) {
	for input, expected := range map[string][]string{
		"a:1, b:2 ,,a:1,":    {"a:1", "b:2"},
		" a:1 b:2\t":         {"a:1", "b:2"},
		`"PLAINTEXT://a:1/"`: {"a:1"},
		"INTERNAL://[::1]:9": {"[::1]:9"},
	} {
		if got, err := parseAddresses([]string{input}, "PLAINTEXT"); err != nil || !slices.Equal(got, expected) {
			t.Errorf("parseAddresses(%q) = %v, %v", input, got, err)
		}
	}
	for input, expectedText := range map[string]string{
		"":               "no broker to connect to",
		"broker":         "like broker:9092",
		"9092":           "is not host:port",
		":9092":          "is not host:port",
		"::1:9092":       "is not host:port",
		"a:1;b:2":        "commas between",
		"a:1 # test":     "line of its own",
		"a:99999":        "invalid port",
		"<host>:9092":    "placeholder",
		"SASL_SSL://a:1": "names SASL_SSL, but security.protocol is PLAINTEXT",
		"me:planted@a:1": "contains credentials",
	} {
		_, err := NewDialer([]string{input}, Properties{})
		requireErrorContains(t, err, expectedText)
	}
	p := newPlainProperties(password).with("bootstrap.servers", "SASL_PLAINTEXT://file:1")
	if got := append(must(NewDialer(nil, p)).BootstrapServers(), must(NewDialer([]string{"flag:1"}, p)).BootstrapServers()...); !slices.Equal(got, []string{"file:1", "flag:1"}) {
		t.Errorf("got %v", got)
	}
}

func TestDialDiagnoses(t *testing.T) {
	t.Parallel()
	authority := secured.NewCA("authority")
	trustedProperties := newProperties("security.protocol", "SSL", "ssl.ca.pem", authority.CertificatePEM())
	server := authority.Issue("broker", "127.0.0.1")
	mutual := server.ServerConfig()
	mutual.ClientAuth = tls.RequireAnyClientCert
	wrongHostBrokers := startFakeCluster(t, kfake.TLS(authority.Issue("broker", "127.0.0.2").ServerConfig())).ListenAddrs()
	saslCluster := startFakeCluster(t, kfake.EnableSASL(), kfake.Superuser("PLAIN", "bench", password))
	saslCluster.ControlKey(kmsg.SASLAuthenticate.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		saslCluster.KeepControl()
		response := request.ResponseKind().(*kmsg.SASLAuthenticateResponse)
		response.ErrorCode = kerr.SaslAuthenticationFailed.Code
		response.ErrorMessage = new("no such login as " + string(request.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes))
		return response, nil, true
	})
	controller := startFakeCluster(t)
	controller.ControlKey(kmsg.ApiVersions.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		return request.ResponseKind(), nil, true
	})
	httpServer := []string{startTCPServer(t, func(c net.Conn) { _, _ = io.WriteString(c, "HTTP/1.1 400 Bad Request\r\n\r\n") })}
	noHostCheck := []string{"ssl.endpoint.identification.algorithm", ""}
	untrustedCA := trustedProperties.with("ssl.ca.pem", secured.NewCA("untrusted").CertificatePEM())

	checkDiagnoses(t, []diagnosisCase{
		{"refused", []string{reserveClosedPort(t)}, Properties{}, StepAddress, false, "refused"},
		{"disconnects", []string{startTCPServer(t, func(c net.Conn) { _ = c.Close() })}, Properties{}, StepAddress, false, "accepted the connection but disconnected"},
		{"web server", httpServer, Properties{}, StepAddress, true, "not as a Kafka broker"},
		{"web server under TLS", httpServer, trustedProperties, StepAddress, true, "not as a Kafka broker"},
		{"controller", controller.ListenAddrs(), Properties{}, StepAddress, true, "is a KRaft controller"},
		{"plaintext to TLS", wrongHostBrokers, Properties{}, StepTLS, true, "expects TLS"},
		{"permanent error after an unreachable broker", append([]string{reserveClosedPort(t)}, wrongHostBrokers...), trustedProperties, StepTLS, true, "for another host name"},
		{"chain is verified without hostname verification", wrongHostBrokers, untrustedCA.with(noHostCheck...), StepTLS, true, "not trusted"},
		{"no client certificate", startFakeCluster(t, kfake.TLS(mutual)).ListenAddrs(), trustedProperties, StepTLS, true, "needs a client certificate"},
		{"echoed password", saslCluster.ListenAddrs(), newPlainProperties(badPassword), StepAuthentication, true, "[hidden]"},
		{"quoted password", saslCluster.ListenAddrs(), newPlainProperties(`"` + password + `"`), StepAuthentication, true, "password has quotes"},
		{"placeholder password", saslCluster.ListenAddrs(), newPlainProperties("${PASSWORD}"), StepAuthentication, true, "password is still a placeholder"},
	})
	requireNoError(t, tryDial(t, wrongHostBrokers, trustedProperties.with(noHostCheck...)))
	requireNoError(t, tryDial(t, wrongHostBrokers, untrustedCA.with("enable.ssl.certificate.verification", "false")))
	requireErrorContains(t, explainDialFailure("broker:9092", &net.OpError{Err: &net.DNSError{Err: "no such host"}}), "does not resolve")
}

func TestUnresponsiveBrokersAreDiagnosedWithinTimeout(t *testing.T) {
	markSlowTest(t)
	checkDiagnoses(t, []diagnosisCase{
		{"all closed or unresponsive", []string{startSilentServer(t), reserveClosedPort(t), startSilentServer(t)}, Properties{}, StepAddress, false, "none of 3 brokers could be reached"},
	})
}

func TestDialAnySkipsClosedAndUnresponsiveAddresses(t *testing.T) {
	t.Parallel()
	requireNoError(t, tryDial(t, append([]string{startSilentServer(t), reserveClosedPort(t)}, startFakeCluster(t).ListenAddrs()...), Properties{}))
}

func TestSocketIsSharedWithTheCaller(t *testing.T) {
	t.Parallel()
	c := must(must(NewDialer(startFakeCluster(t).ListenAddrs(), Properties{})).DialAny(t.Context()))
	defer c.Close()
	ctx, cancel := context.WithCancel(t.Context())
	must(c.RoundTrip(ctx, newMetadataRequest()))
	cancel()

	socket := c.Socket().(*net.TCPConn)
	must(socket.Write(new(kmsg.RequestFormatter).AppendRequest(nil, &kmsg.ApiVersionsRequest{}, c.correlationID)))
	must(c.readFrame())
	requireNoError(t, socket.SetDeadline(time.Now()))

	if brokers := must(c.Request(t.Context(), &kmsg.MetadataRequest{Version: 12})).(*kmsg.MetadataResponse).Brokers; len(brokers) != 1 {
		t.Errorf("got the brokers %v", brokers)
	}
	if c.MaxVersion(kmsg.Produce.Int16()) < 8 || c.MaxVersion(30000) != -1 || !c.ReauthenticateAt().IsZero() {
		t.Errorf("got %+v", c)
	}
}

func TestCancelledRequestClosesConnection(t *testing.T) {
	cluster := startFakeCluster(t)
	c := must(must(NewDialer(cluster.ListenAddrs(), Properties{})).DialAny(t.Context()))
	ctx, cancel := context.WithCancel(t.Context())
	cluster.Control(func(kmsg.Request) (kmsg.Response, error, bool) {
		cancel()
		return nil, nil, true
	})
	if _, err := c.RoundTrip(ctx, &metadata.Request{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if _, err := c.RoundTrip(t.Context(), &metadata.Request{}); !errors.Is(err, net.ErrClosed) {
		t.Errorf("the next request could read the stale response: got %v, expected net.ErrClosed", err)
	}
}

func TestBrokerError(t *testing.T) {
	requireErrorContains(t, ErrorForCode(19, ""), "NOT_ENOUGH_REPLICAS: "+kerr.NotEnoughReplicas.Description)
	requireErrorContains(t, ErrorForCode(30000, "new"), "ERROR_CODE_30000: new")
	if ErrorForCode(0, "") != nil || !errors.Is(ErrorForCode(19, "x"), kerr.NotEnoughReplicas) {
		t.Error("codes do not match kerr's errors")
	}
	err := must(NewDialer([]string{"a:1"}, newPlainProperties(password))).Redact(ErrorForCode(58, "bad "+password))
	requireErrorContains(t, err, "bad [hidden]")
	if !IsPermanent(err) {
		t.Error("the redacted error is not permanent")
	}
}
