package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// fetchTokenFunc fetches a new token. Its errors contain no secrets.
type fetchTokenFunc func(context.Context) (*oauth2.Token, error)

// newOAuthMechanism returns the OAUTHBEARER mechanism. It accepts the options of Kafka, Strimzi and librdkafka.
func (d *Dialer) newOAuthMechanism(p Properties, options map[string]string) (sasl.Mechanism, error) {
	fetch, err := d.newTokenFetcher(p, options)
	if err != nil {
		return nil, err
	}
	extensions := filterByPrefix(options, "extension_")
	for name, value := range filterByPrefix(options, "oauth.sasl.extension.") {
		extensions[name] = value
	}
	for pair := range strings.SplitSeq(p.get("sasl.oauthbearer.extensions"), ",") {
		if name, value, ok := strings.Cut(pair, "="); ok {
			extensions[strings.TrimSpace(name)] = strings.TrimSpace(value)
		}
	}
	for name, value := range extensions {
		if placeholderPattern.MatchString(value) {
			return nil, newPlaceholderError("the OAuth extension " + name)
		}
	}

	// A SASL session expires with its token and is re-authenticated at 85% of its lifetime. Refreshing the token at 50%
	// ensures that each re-authentication uses a new one.
	const defaultTokenLifetime = 10 * time.Second
	var token string
	var refreshAt time.Time
	refreshLock := make(chan struct{}, 1)
	return oauth.Oauth(func(ctx context.Context) (oauth.Auth, error) {
		select {
		case refreshLock <- struct{}{}:
			defer func() { <-refreshLock }()
		case <-ctx.Done():
			return oauth.Auth{}, transientCredentialsError("the token endpoint did not respond in time")
		}
		if now := time.Now(); !now.Before(refreshAt) {
			newToken, err := fetch(ctx)
			if err != nil {
				return oauth.Auth{}, err
			}
			d.secrets.add(newToken.AccessToken, newToken.RefreshToken)
			token, refreshAt = newToken.AccessToken, now.Add(cmp.Or(newToken.Expiry, now.Add(defaultTokenLifetime)).Sub(now)/2)
		}
		return oauth.Auth{Token: token, Extensions: extensions}, nil
	}), nil
}

func (d *Dialer) newTokenFetcher(p Properties, options map[string]string) (fetchTokenFunc, error) {
	const urlKey = "sasl.oauthbearer.token.endpoint.url"
	if token := options["oauth.access.token"]; token != "" {
		return func(context.Context) (*oauth2.Token, error) { return &oauth2.Token{AccessToken: token}, nil }, nil
	}
	endpoint, err := url.Parse(cmp.Or(options["oauth.token.endpoint.uri"], p.get(urlKey)))
	switch {
	case err == nil && endpoint.Scheme == "file":
		return func(context.Context) (*oauth2.Token, error) {
			data, err := p.readReferencedFile(urlKey, cmp.Or(endpoint.Path, endpoint.Opaque))
			return &oauth2.Token{AccessToken: strings.TrimSpace(decodeText(data))}, err
		}, nil
	case err != nil, endpoint.Scheme != "https" && endpoint.Scheme != "http", strings.ContainsAny(endpoint.Host, "<>"):
		return nil, errors.New("OAUTHBEARER needs an https:// or file: address in " + urlKey + ": a Java callback handler cannot be run")
	}

	config := clientcredentials.Config{
		TokenURL: endpoint.String(),
		ClientID: cmp.Or(p.getRaw("sasl.oauthbearer.client.credentials.client.id", "sasl.oauthbearer.client.id"),
			options["clientId"], options["oauth.client.id"]),
		ClientSecret: cmp.Or(p.getRaw("sasl.oauthbearer.client.credentials.client.secret", "sasl.oauthbearer.client.secret"),
			options["clientSecret"], options["oauth.client.secret"]),
		Scopes:         strings.Fields(cmp.Or(p.get("sasl.oauthbearer.scope"), options["scope"], options["oauth.scope"])),
		EndpointParams: url.Values{},
	}
	if audience := options["oauth.audience"]; audience != "" {
		config.EndpointParams.Set("audience", audience)
	}
	refreshToken := options["oauth.refresh.token"]
	d.secrets.add(config.ClientSecret)
	if err := d.validateCredentials("client id", config.ClientID, "client secret", cmp.Or(refreshToken, config.ClientSecret)); err != nil {
		return nil, err
	}
	client, err := newTokenHTTPClient(p, options, endpoint.Hostname())
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) (*oauth2.Token, error) {
		if refreshToken != "" {
			config.EndpointParams.Set("grant_type", "refresh_token")
			config.EndpointParams.Set("refresh_token", refreshToken)
		}
		token, err := config.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
		if err != nil {
			return nil, explainTokenFailure(endpoint.Host, err, cmp.Or(d.authFailureHint, "check the client id, secret and scope"))
		}
		if refreshToken != "" { // some servers accept each refresh token only once
			refreshToken = cmp.Or(token.RefreshToken, refreshToken)
		}
		return token, nil
	}, nil
}

// newTokenHTTPClient trusts the CAs in the JAAS options, as Java does, and not the trust store for the brokers.
func newTokenHTTPClient(p Properties, options map[string]string, host string) (*http.Client, error) {
	tlsProperties := Properties{dir: p.dir}.
		With(map[string]string{"ssl.ca.location": p.get("https.ca.location"), "ssl.ca.pem": p.get("https.ca.pem")}).
		With(options).With(filterByPrefix(options, "oauth."))
	settings, err := newTLSSettings(tlsProperties)
	if err != nil {
		return nil, fmt.Errorf("for the token endpoint: %w", err)
	}
	return &http.Client{
		Timeout:   dialTimeout,
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: settings.newConfig(host, func() {}), DisableKeepAlives: true},
		// A redirect would send the client secret to an address that the user did not configure.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}, nil
}

// oauthErrorCodes are the codes of RFC 6749, section 5.2.
var oauthErrorCodes = []string{"invalid_request", "invalid_client", "invalid_grant", "unauthorized_client", "unsupported_grant_type", "invalid_scope"}

// explainTokenFailure never quotes the response body, which may echo the client secret.
func explainTokenFailure(host string, err error, hint string) error {
	subject := "the token endpoint at " + host
	if reply, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		status := reply.Response.StatusCode
		text := fmt.Sprintf("%s returned HTTP %d", subject, status)
		if slices.Contains(oauthErrorCodes, reply.ErrorCode) {
			text += " " + reply.ErrorCode
		}
		if status >= http.StatusInternalServerError || status == http.StatusTooManyRequests {
			return transientCredentialsError(text + ": try again later")
		}
		return errors.New(text + ": " + hint)
	}
	if untrusted, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf("%s has a certificate that is not trusted (%w): name its CA certificate in ssl.truststore.location inside sasl.jaas.config, or in https.ca.location",
			subject, untrusted.Err)
	}
	if network, ok := errors.AsType[*net.OpError](err); ok {
		return transientCredentialsError(fmt.Sprintf("%s cannot be reached (%v): check its address", subject, network.Err))
	}
	if _, ok := errors.AsType[*url.Error](err); ok {
		return transientCredentialsError(subject + " sent no HTTP response: check its address")
	}
	return errors.New(subject + " responded without a token: check its address")
}
