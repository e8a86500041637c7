package kafka

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"ackbench/bench/kafkatest/secured"
)

const (
	password    = secured.Password
	badPassword = "planted-wr0ng-9Zk"
)

// TestMain isolates the tests from the host's AWS credentials, KAFKA_OPTS and instance metadata.
func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") || name == "KAFKA_OPTS" {
			_ = os.Unsetenv(name)
		}
	}
	_ = os.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	_ = os.Setenv("AWS_CONFIG_FILE", os.DevNull)
	_ = os.Setenv("AWS_SHARED_CREDENTIALS_FILE", os.DevNull)
	m.Run()
}

// markSlowTest skips a test that waits for real timeouts under -short, and otherwise runs it in parallel.
func markSlowTest(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for real timeouts")
	}
	t.Parallel()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newProperties builds Properties from alternating keys and values.
func newProperties(pairs ...string) Properties { return Properties{}.with(pairs...) }

func (p Properties) with(pairs ...string) Properties {
	overrides := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		overrides[pairs[i]] = pairs[i+1]
	}
	return p.With(overrides)
}

func newPlainProperties(secret string) Properties {
	return newProperties("security.protocol", "SASL_PLAINTEXT", "sasl.mechanism", "PLAIN", "sasl.username", "bench", "sasl.password", secret)
}

func writeFile[Content string | []byte](t *testing.T, dir, name string, content Content) string {
	t.Helper()
	path := filepath.Join(dir, name)
	requireNoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func startFakeCluster(t *testing.T, options ...kfake.Opt) *kfake.Cluster {
	t.Helper()
	cluster := must(kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(1)}, options...)...))
	t.Cleanup(cluster.Close)
	return cluster
}

// startTCPServer listens on loopback, calls handle for each connection, and keeps the connections open until the test
// ends.
func startTCPServer(t *testing.T, handle func(net.Conn)) string {
	t.Helper()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			defer conn.Close()
			go handle(conn)
		}
	}()
	return listener.Addr().String()
}

func startSilentServer(t *testing.T) string { return startTCPServer(t, func(net.Conn) {}) }

// reserveClosedPort returns an address that refuses connections. It is the local address of an open client connection,
// so no other process can listen on it.
func reserveClosedPort(t *testing.T) string {
	conn := must(net.Dial("tcp", startSilentServer(t)))
	t.Cleanup(func() { _ = conn.Close() })
	return conn.LocalAddr().String()
}

func newAdmin(t *testing.T, addresses []string, p Properties) *Admin {
	t.Helper()
	d, err := NewDialer(addresses, p)
	requireNoError(t, err)
	admin := NewAdmin(d)
	t.Cleanup(admin.Close)
	return admin
}

// tryDial opens a connection and closes it.
func tryDial(t *testing.T, addresses []string, p Properties) error {
	d, err := NewDialer(addresses, p)
	if err != nil {
		return err
	}
	c, err := d.DialAny(t.Context())
	if err != nil {
		return err
	}
	return c.Close()
}

// requireErrorContains checks that err is one line that contains expectedText, and that no error in its chain contains
// a secret.
func requireErrorContains(t *testing.T, err error, expectedText string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), expectedText) || strings.Contains(err.Error(), "\n") {
		t.Fatalf("got the error %v, expected one line with %q", err, expectedText)
	}
	for ; err != nil; err = errors.Unwrap(err) {
		assertNoSecret(t, err)
	}
}

func assertNoSecret(t *testing.T, value any) {
	t.Helper()
	type nested struct{ hidden any }
	for _, verb := range []string{"%v", "%+v", "%#v", "%s"} {
		if text := fmt.Sprintf(verb+verb, value, nested{value}); strings.Contains(text, "planted") {
			t.Errorf("%s shows a secret: %s", verb, text)
		}
	}
}

// diagnosisCase is a failing connection and its expected StepError.
type diagnosisCase struct {
	name         string
	addresses    []string
	properties   Properties
	step         Step
	permanent    bool
	expectedText string
}

func checkDiagnoses(t *testing.T, cases []diagnosisCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			started := time.Now()
			err := tryDial(t, c.addresses, c.properties)
			t.Log(err)
			requireErrorContains(t, err, c.expectedText)
			if step, ok := errors.AsType[*StepError](err); !ok || step.Step != c.step || IsPermanent(err) != c.permanent {
				t.Errorf("got %#v, expected the step %v and permanent=%v", err, c.step, c.permanent)
			}
			if elapsed := time.Since(started); elapsed > 15*time.Second || strings.Contains(err.Error(), "EOF") {
				t.Errorf("after %v: %v", elapsed, err)
			}
		})
	}
}
