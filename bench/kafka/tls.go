package kafka

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"strings"
)

// tlsSettings is the TLS configuration from the client properties.
type tlsSettings struct {
	// rootCAs is nil to use the system CAs.
	rootCAs *x509.CertPool
	// clientCertificates is a closure so that no fmt verb can print the private keys.
	clientCertificates                                    func() []tls.Certificate
	skipHostnameVerification, skipCertificateVerification bool
	minVersion, maxVersion                                uint16
}

func newTLSSettings(p Properties) (*tlsSettings, error) {
	const hostCheckKey = "ssl.endpoint.identification.algorithm"
	s := &tlsSettings{skipCertificateVerification: strings.EqualFold(p.get("enable.ssl.certificate.verification"), "false")}
	switch strings.ToLower(p.get(hostCheckKey)) {
	case "https":
	case "", "none":
		_, s.skipHostnameVerification = p.lookup(hostCheckKey)
	default:
		return nil, errors.New(hostCheckKey + " must be https, or empty to disable host name verification")
	}

	enabled := p.get("ssl.enabled.protocols")
	if enabled != "" && !strings.Contains(enabled, "1.3") || p.get("ssl.protocol") == "TLSv1.2" {
		s.maxVersion = tls.VersionTLS12
	} else if enabled != "" && !strings.Contains(enabled, "1.2") {
		s.minVersion = tls.VersionTLS13
	}

	var err error
	if s.rootCAs, err = p.loadRootCAs(); err != nil {
		return nil, err
	}
	certificates, err := p.loadClientCertificates()
	s.clientCertificates = func() []tls.Certificate { return certificates }
	return s, err
}

// newConfig returns the tls.Config for host. It calls onClientCertRequest if the server requests a client certificate.
func (s *tlsSettings) newConfig(host string, onClientCertRequest func()) *tls.Config {
	return &tls.Config{
		ServerName: host,
		MinVersion: max(s.minVersion, tls.VersionTLS12),
		MaxVersion: s.maxVersion,
		// verifyChain replaces the default verification, which cannot check the chain without the host name.
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if err := s.verifyChain(host, state.PeerCertificates); err != nil {
				return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
			}
			return nil
		},
		GetClientCertificate: func(request *tls.CertificateRequestInfo) (*tls.Certificate, error) {
			onClientCertRequest()
			for _, clientCertificate := range s.clientCertificates() {
				if request.SupportsCertificate(&clientCertificate) == nil {
					return &clientCertificate, nil
				}
			}
			return new(tls.Certificate), nil
		},
	}
}

func (s *tlsSettings) verifyChain(host string, chain []*x509.Certificate) error {
	if s.skipCertificateVerification {
		return nil
	}
	leaf := chain[0]
	options := x509.VerifyOptions{Roots: s.rootCAs, Intermediates: x509.NewCertPool()}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	if _, err := leaf.Verify(options); err != nil {
		return err
	}
	// Private CAs still issue certificates with the host name only in the common name, and Kafka's clients accept them.
	if s.rootCAs != nil && len(leaf.DNSNames) == 0 {
		legacy := *leaf
		legacy.DNSNames = []string{leaf.Subject.CommonName}
		leaf = &legacy
	}
	if s.skipHostnameVerification {
		return nil
	}
	return leaf.VerifyHostname(host)
}
