package kafka

import (
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"ackbench/bench/kafkatest/secured"
)

// startPermissiveBroker starts a broker that accepts any SASL credentials. authentications receives the payload of each
// SaslAuthenticate request.
func startPermissiveBroker(t *testing.T, reply string) (addresses []string, authentications <-chan string) {
	cluster, sent := startFakeCluster(t), make(chan string, 16)
	cluster.Control(func(request kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		response := request.ResponseKind()
		if login, ok := request.(*kmsg.SASLAuthenticateRequest); ok {
			sent <- string(login.SASLAuthBytes)
			response.(*kmsg.SASLAuthenticateResponse).SASLAuthBytes = []byte(reply)
		}
		return response, nil, request.Key() != kmsg.ApiVersions.Int16()
	})
	return cluster.ListenAddrs(), sent
}

func newOAuthProperties(url string) Properties {
	return newProperties("security.protocol", "SASL_PLAINTEXT", "sasl.mechanism", "OAUTHBEARER", "sasl.oauthbearer.token.endpoint.url", url,
		"sasl.jaas.config", fmt.Sprintf("Module required clientId=bench clientSecret=%q;", password))
}

func TestOAuthConfigurationFormats(t *testing.T) {
	brokers, authentications := startPermissiveBroker(t, "")
	authority := secured.NewCA("authority")
	ca := filepath.ToSlash(writeFile(t, t.TempDir(), "ca.pem", authority.CertificatePEM()))
	var requests atomic.Int32
	// The token encodes the request that it was issued for.
	endpoint := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		id, secret, _ := r.BasicAuth()
		_ = r.ParseForm()
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"access_token":"%s:%s:%s","expires_in":3600}`, id, secret, r.PostForm.Encode())
	}))
	endpoint.TLS, endpoint.Config.ErrorLog = authority.Issue("endpoint", "127.0.0.1").ServerConfig(), log.New(io.Discard, "", 0)
	endpoint.StartTLS()
	defer endpoint.Close()

	jaas := func(options string) Properties {
		return newOAuthProperties(endpoint.URL).with("sasl.jaas.config", "Module required "+strings.NewReplacer("CA", ca, "URL", endpoint.URL).Replace(options)+";")
	}
	const granted = "id:planted:grant_type=client_credentials&scope=s\x01cluster=c"
	for expected, variants := range map[string][]Properties{
		granted: {
			jaas(`clientId=id clientSecret=planted scope=s extension_cluster=c ssl.truststore.location="CA"`),
			jaas(`extension_cluster=c ssl.truststore.location="CA"`).with("sasl.oauthbearer.scope", "s",
				"sasl.oauthbearer.client.credentials.client.id", "id", "sasl.oauthbearer.client.credentials.client.secret", "planted"),
			newOAuthProperties(endpoint.URL).with("sasl.jaas.config", "", "sasl.oauthbearer.client.id", "id", "sasl.oauthbearer.client.secret", "planted",
				"sasl.oauthbearer.scope", "s", "sasl.oauthbearer.extensions", "cluster=c", "https.ca.location", ca),
		},
		"id:planted:audience=a&grant_type=client_credentials": {
			jaas(`oauth.client.id=id oauth.client.secret=planted oauth.audience=a oauth.token.endpoint.uri="URL" oauth.ssl.truststore.location="CA"`).
				with("sasl.oauthbearer.token.endpoint.url", ""),
		},
		"id::grant_type=refresh_token&refresh_token=planted": {jaas(`oauth.client.id=id oauth.refresh.token=planted oauth.ssl.truststore.location="CA"`)},
		"planted": {
			jaas(`oauth.access.token=planted`),
			newOAuthProperties("file:" + filepath.ToSlash(writeFile(t, t.TempDir(), "token", "planted\r\n"))),
		},
	} {
		for _, p := range variants {
			d := must(NewDialer(brokers, p))
			requests.Store(0)
			for range 2 {
				requireNoError(t, must(d.DialAny(t.Context())).Close())
				if got := <-authentications; got != "n,,\x01auth=Bearer "+expected+"\x01\x01" {
					t.Errorf("sent %q, expected the token %q", got, expected)
				}
			}
			if requests.Load() > 1 {
				t.Errorf("two connections fetched %d tokens, expected at most 1", requests.Load())
			}
			assertNoSecret(t, d)
		}
	}
	requireErrorContains(t, tryDial(t, brokers, newOAuthProperties(endpoint.URL).with("https.ca.pem", secured.NewCA("untrusted").CertificatePEM())), "not trusted")
}

func TestTokenEndpointFailures(t *testing.T) {
	brokers, _ := startPermissiveBroker(t, "")
	startEndpoint := func(status int, body string) Properties {
		endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		}))
		t.Cleanup(endpoint.Close)
		return newOAuthProperties(endpoint.URL + "/token?key=planted")
	}
	checkDiagnoses(t, []diagnosisCase{
		{"client error", brokers, startEndpoint(400, `{"error":"planted","error_description":"planted"}`), StepAuthentication, true, "HTTP 400: check the client id"},
		{"server error", brokers, startEndpoint(503, "planted"), StepAuthentication, false, "HTTP 503"},
		{"redirect", brokers, startEndpoint(307, ""), StepAuthentication, true, "HTTP 307"},
		{"no token", brokers, startEndpoint(200, "planted"), StepAuthentication, true, "without a token"},
		{"down", brokers, newOAuthProperties("http://me:planted@" + reserveClosedPort(t) + "?key=planted"), StepAuthentication, false, "cannot be reached"},
	})
}

func TestIAM(t *testing.T) {
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	brokers, authentications := startPermissiveBroker(t, `{"version":"2020_10_22"}`)
	iam := func(options string) Properties {
		return newProperties("security.protocol", "SASL_PLAINTEXT", "sasl.mechanism", "AWS_MSK_IAM", "sasl.jaas.config", "IAMLoginModule required "+options+";")
	}
	requireErrorContains(t, tryDial(t, brokers, iam("")), "no AWS credentials")
	requireErrorContains(t, tryDial(t, brokers, iam("awsProfileName=none")), "cannot load the AWS configuration")

	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", writeFile(t, t.TempDir(), "credentials",
		"[default]\naws_access_key_id=DEFAULT\naws_secret_access_key=planted\n[named]\naws_access_key_id=NAMED\naws_secret_access_key=planted\n"))
	requireErrorContains(t, tryDial(t, brokers, iam("")), "set AWS_REGION")

	sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>ROLE</AccessKeyId><SecretAccessKey>planted</SecretAccessKey>
			<SessionToken>session</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleResult></AssumeRoleResponse>`)
	}))
	defer sts.Close()
	t.Setenv("AWS_ENDPOINT_URL", sts.URL)
	t.Setenv("AWS_REGION", "eu-west-1")
	for _, c := range []struct {
		key string
		p   Properties
	}{
		{"DEFAULT", iam("")},
		{"NAMED", iam("awsProfileName=named")},
		{"ROLE", iam(`awsRoleArn="arn:aws:iam::000000000000:role/made-up"`)},
		{"DEFAULT", iam("").with("sasl.mechanism", "OAUTHBEARER", "sasl.login.callback.handler.class", "software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler")},
	} {
		requireNoError(t, tryDial(t, brokers, c.p))
		var signed map[string]string
		requireNoError(t, json.Unmarshal([]byte(<-authentications), &signed))
		if credential := signed["x-amz-credential"]; !strings.HasPrefix(credential, c.key+"/") || !strings.Contains(credential, "/eu-west-1/kafka-cluster/") {
			t.Errorf("signed as %q, expected %s", credential, c.key)
		}
		assertNoSecret(t, signed)
	}
}

func TestDialersPrintNoSecret(t *testing.T) {
	for _, mechanism := range []string{mechanismPlain, mechanismScram256, mechanismScram512} {
		assertNoSecret(t, must(NewDialer([]string{"a:1"}, newPlainProperties(password).with("sasl.mechanism", mechanism))))
	}
}
