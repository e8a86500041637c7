package kafka

import (
	"regexp"
	"slices"
	"strings"

	"ackbench/bench/config"
)

// The key patterns apply after trimClientPrefix.
var (
	// connectionKeyPattern matches the connection and security keys, which this package handles.
	connectionKeyPattern = regexp.MustCompile(`^(ssl|sasl|security|enable\.(ssl|sasl)|java\.security|bootstrap|socket\.(connection|keepalive|timeout|max)|connections|https|config\.providers)(\.|$)|` +
		`^(metadata\.broker\.list|client\.(id|dns\.lookup)|broker\.(address|version)\..*|api\.version\..*)$`)

	commonKeyPattern = regexp.MustCompile(`^(bootstrap\.servers|metadata\.broker\.list|client\.id|security\.protocol)$`)
	tlsKeyPattern    = regexp.MustCompile(`^(enable\.ssl\.certificate\.verification|ssl\.(` +
		`(trust|key)store\.(location|password|type)|truststore\.certificates|keystore\.(key|certificate\.chain)|` +
		`(ca|certificate|key)\.(location|pem)|key\.password|endpoint\.identification\.algorithm|enabled\.protocols|protocol))$`)
	saslKeyPattern = regexp.MustCompile(`^(https\.ca\.(location|pem)|java\.security\.auth\.login\.config|sasl\.(mechanisms?|jaas\.config|username|password|` +
		`oauthbearer\.(method|token\.endpoint\.url|scope|extensions|(client\.credentials\.)?client\.(id|secret))))$`)
	// irrelevantKeyPattern matches keys that affect neither measurements nor certificate trust.
	irrelevantKeyPattern = regexp.MustCompile(`^(client\.dns\.lookup|(connections|api\.version|broker\.version)\..*|` +
		`socket\.(connection\.setup\..*|keepalive\.enable|timeout\.ms)|ssl\.(key|trust)manager\.algorithm|` +
		`sasl\.login\.(refresh|retry|connect|read)\..*|sasl\.oauthbearer\.header\.urlencode)$`)
	// supportedHandlerPattern matches the Java callback handlers whose behaviour this package implements.
	supportedHandlerPattern = regexp.MustCompile(`\.(OAuthBearerLoginCallbackHandler|JaasClientOauthLoginCallbackHandler|IAM\w+CallbackHandler)$`)

	// settingNamePattern distinguishes a setting from a fragment of a private key or password that was split across
	// lines.
	settingNamePattern = regexp.MustCompile(`^[a-z]+$|^[a-zA-Z][\w-]*(\.[\w-]+)+$`)
)

func trimClientPrefix(key string) string {
	for _, prefix := range clientPrefixes[1:] {
		if rest, ok := strings.CutPrefix(key, prefix); ok {
			return rest
		}
	}
	return key
}

// ClientSettings returns the settings other than connection and security keys, with their producer. and consumer.
// prefixes. It omits secrets and empty values.
func (p Properties) ClientSettings() map[string]string {
	settings := map[string]string{}
	for key, value := range p.all() {
		if value != "" && settingNamePattern.MatchString(key) && !connectionKeyPattern.MatchString(trimClientPrefix(key)) && !config.LooksSecret(key, value) {
			settings[key] = trimQuotes(value)
		}
	}
	return settings
}

// HasConnectionSettings reports whether any connection or security key is set.
func (p Properties) HasConnectionSettings() bool {
	for key, value := range p.all() {
		if value != "" && connectionKeyPattern.MatchString(trimClientPrefix(key)) {
			return true
		}
	}
	return false
}

// DescribeIgnoredKeys returns a sorted warning for each connection key that would affect another client but has no
// effect here.
func (p Properties) DescribeIgnoredKeys() []string {
	var ignored []string
	for key, value := range p.all() {
		if value != "" && settingNamePattern.MatchString(key) && p.isIgnored(key, value) {
			ignored = append(ignored, key+" is not honoured")
		}
	}
	slices.Sort(ignored)
	return ignored
}

func (p Properties) isIgnored(key, value string) bool {
	baseKey := trimClientPrefix(key)
	usesTLS, usesSASL := p.getSecurityLayers()
	switch {
	case !connectionKeyPattern.MatchString(baseKey):
		// ClientSettings omits a setting whose value looks like a secret.
		return config.LooksSecret(key, value) && !config.LooksSecret(key, "")
	case commonKeyPattern.MatchString(baseKey), usesTLS && tlsKeyPattern.MatchString(baseKey), usesSASL && saslKeyPattern.MatchString(baseKey):
		return value != p.getRaw(baseKey)
	case strings.HasSuffix(baseKey, ".callback.handler.class"):
		return !usesSASL || !supportedHandlerPattern.MatchString(value)
	}
	return !irrelevantKeyPattern.MatchString(baseKey)
}
