package kafka

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

const (
	mechanismPlain      = "PLAIN"
	mechanismScram256   = "SCRAM-SHA-256"
	mechanismScram512   = "SCRAM-SHA-512"
	mechanismOAuth      = "OAUTHBEARER"
	mechanismIAM        = "AWS_MSK_IAM"
	supportedMechanisms = "PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or AWS_MSK_IAM"
)

// securityProtocols are the values of security.protocol.
var securityProtocols = []string{"PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"}

func formatSecurityProtocol(usesTLS, usesSASL bool) string {
	name := "PLAINTEXT"
	if usesTLS {
		name = "SSL"
	}
	if usesSASL {
		return "SASL_" + name
	}
	return name
}

func (p Properties) securityProtocol() string {
	return strings.ToUpper(cmp.Or(p.get("security.protocol"), "PLAINTEXT"))
}

func (p Properties) getSecurityLayers() (usesTLS, usesSASL bool) {
	return strings.HasSuffix(p.securityProtocol(), "SSL"), strings.HasPrefix(p.securityProtocol(), "SASL_")
}

// configureSecurity sets d.tls and d.mechanism from p.
func (d *Dialer) configureSecurity(p Properties) (err error) {
	// Errors do not quote values: after a trailing backslash, a value includes the next line, which may be a password.
	if !slices.Contains(securityProtocols, p.securityProtocol()) {
		return fmt.Errorf("security.protocol must be one of %s, alone on its line", strings.Join(securityProtocols, ", "))
	}
	for key, value := range p.all() {
		if strings.HasSuffix(key, "password") || strings.HasSuffix(key, "secret") {
			d.secrets.add(value)
		}
	}
	usesTLS, usesSASL := p.getSecurityLayers()
	if usesTLS {
		if d.tls, err = newTLSSettings(p); err != nil {
			return err
		}
	}
	if usesSASL {
		d.mechanism, err = d.newMechanism(p)
	}
	return err
}

func (d *Dialer) newMechanism(p Properties) (sasl.Mechanism, error) {
	name := strings.ToUpper(p.get("sasl.mechanism", "sasl.mechanisms"))
	if isConflicting(name, strings.ToUpper(p.get("sasl.mechanisms"))) {
		return nil, errors.New("sasl.mechanism and sasl.mechanisms differ: keep one")
	}
	entry, err := p.loadJAASEntry()
	switch {
	case name == "GSSAPI", name == "" && strings.HasSuffix(entry.module, "Krb5LoginModule"):
		return nil, errors.New("ackbench does not support Kerberos (GSSAPI): use a listener that offers " + supportedMechanisms)
	case err != nil:
		return nil, err
	case name == "":
		return nil, errors.New("sasl.mechanism is not set, and its default, Kerberos (GSSAPI), is not supported: set it to " + supportedMechanisms)
	// MSK accepts the same IAM credentials on the same port under either mechanism name.
	case name == mechanismIAM, name == mechanismOAuth && strings.Contains(p.get("sasl.login.callback.handler.class"), ".IAMOAuthBearer"):
		return newIAMMechanism(entry.options, d.secrets)
	case name == mechanismOAuth:
		return d.newOAuthMechanism(p, entry.options)
	case name != mechanismPlain && name != mechanismScram256 && name != mechanismScram512:
		return nil, errors.New("sasl.mechanism must be " + supportedMechanisms + ", alone on its line")
	}

	user := cmp.Or(entry.options["username"], p.getRaw("sasl.username"))
	password := cmp.Or(entry.options["password"], p.getRaw("sasl.password"))
	if isConflicting(user, p.getRaw("sasl.username")) || isConflicting(password, p.getRaw("sasl.password")) {
		return nil, errors.New("the JAAS credentials differ from sasl.username and sasl.password: keep one of the two")
	}
	if err := d.validateCredentials("user name", user, "password", password); err != nil {
		return nil, err
	}
	scramAuth := scram.Auth{User: user, Pass: password, IsToken: strings.EqualFold(entry.options["tokenauth"], "true")}
	switch name {
	case mechanismScram256:
		return scramAuth.AsSha256Mechanism(), nil
	case mechanismScram512:
		return scramAuth.AsSha512Mechanism(), nil
	}
	return plain.Auth{User: user, Pass: password}.AsMechanism(), nil
}

// isConflicting reports whether librdkafkaValue is set and differs from effectiveValue.
func isConflicting(effectiveValue, librdkafkaValue string) bool {
	return librdkafkaValue != "" && librdkafkaValue != effectiveValue
}

// validateCredentials validates name and secret. A secret that looks like a placeholder may be real, so it is used, and
// only sets authFailureHint.
func (d *Dialer) validateCredentials(nameLabel, name, secretLabel, secret string) error {
	d.secrets.add(secret)
	switch {
	case placeholderPattern.MatchString(name):
		return newPlaceholderError("the " + nameLabel)
	case name == "" || secret == "":
		return fmt.Errorf("authentication needs a %s and a %s: give both in sasl.jaas.config, ending all its lines but the last with a backslash, or under librdkafka's keys",
			nameLabel, secretLabel)
	case placeholderPattern.MatchString(secret):
		d.authFailureHint = newPlaceholderError("the " + secretLabel).Error()
	case trimQuotes(name) != name:
		return fmt.Errorf("the %s has quotes or spaces around it, which would count as part of it: remove them", nameLabel)
	case trimQuotes(secret) != secret:
		d.authFailureHint = fmt.Sprintf("the %s has quotes or spaces around it, which count as part of it", secretLabel)
	}
	return nil
}

// filterByPrefix returns the options whose keys start with prefix, with the prefix removed.
func filterByPrefix(options map[string]string, prefix string) map[string]string {
	found := map[string]string{}
	for key, value := range options {
		if rest, ok := strings.CutPrefix(key, prefix); ok {
			found[rest] = value
		}
	}
	return found
}
