package kafka

import (
	"bytes"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"strings"
	"testing"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"

	"ackbench/bench/kafkatest/secured"
)

const keyPassword = "planted-key-password"

// writeStores writes the CA certificate and the client's key in every store format, and returns Properties whose
// relative paths resolve to them.
func writeStores(t *testing.T, authority, client secured.Identity) Properties {
	issuer := keystore.Certificate{Type: "X.509", Content: authority.Certificate.Raw}
	jks := keystore.New()
	save := func() []byte {
		var file bytes.Buffer
		requireNoError(t, jks.Store(&file, []byte(password)))
		return file.Bytes()
	}
	requireNoError(t, jks.SetTrustedCertificateEntry("ca", keystore.TrustedCertificateEntry{Certificate: issuer}))
	trustJKS := save()
	requireNoError(t, jks.SetPrivateKeyEntry("client", keystore.PrivateKeyEntry{
		PrivateKey:       must(x509.MarshalPKCS8PrivateKey(client.Key)),
		CertificateChain: []keystore.Certificate{{Type: "X.509", Content: client.Certificate.Raw}, issuer},
	}, []byte(keyPassword)))
	issuers := []*x509.Certificate{authority.Certificate}
	//nolint:staticcheck // Users still have such keys.
	oldKey := must(x509.EncryptPEMBlock(rand.Reader, "EC PRIVATE KEY", must(x509.MarshalECPrivateKey(client.Key)), []byte(keyPassword), x509.PEMCipherAES256))

	dir := t.TempDir()
	for name, content := range map[string][]byte{
		"ca.pem":        []byte("\uFEFFBag Attributes\r\n" + strings.ReplaceAll(authority.CertificatePEM(), "\n", "\r\n")),
		"ca.der":        authority.Certificate.Raw,
		"trust.jks":     trustJKS,
		"trust.p12":     must(pkcs12.Modern.EncodeTrustStore(issuers, password)),
		"client.jks":    save(),
		"client.p12":    must(pkcs12.Modern.Encode(client.Key, client.Certificate, issuers, password)),
		"legacy.p12":    must(pkcs12.LegacyRC2.Encode(client.Key, client.Certificate, nil, password)),
		"client.crt":    []byte(client.CertificatePEM()),
		"client.pem":    []byte(authority.CertificatePEM() + client.KeyPEM() + client.CertificatePEM()),
		"encrypted.key": pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: must(pkcs8.MarshalPrivateKey(client.Key, []byte(keyPassword), nil))}),
		"old.key":       pem.EncodeToMemory(oldKey),
		"truncated.jks": trustJKS[:60],
	} {
		writeFile(t, dir, name, content)
	}
	return must(ReadProperties(writeFile(t, dir, "client.properties", "security.protocol=SSL")))
}

func TestKeyStoreFormats(t *testing.T) {
	authority := secured.NewCA("authority")
	client := authority.Issue("client")
	server := authority.Issue("broker", "127.0.0.1").ServerConfig()
	server.ClientAuth, server.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
	server.ClientCAs.AddCert(authority.Certificate)
	brokers := startFakeCluster(t, kfake.TLS(server)).ListenAddrs()

	base := writeStores(t, authority, client)
	trust := func(pairs ...string) Properties {
		return base.with("ssl.keystore.location", "client.pem").with(pairs...)
	}
	clientCertificate := func(pairs ...string) Properties { return base.with("ssl.ca.location", "ca.pem").with(pairs...) }
	trustStore := func(name, secret string) Properties {
		return trust("ssl.truststore.location", name, "ssl.truststore.password", secret)
	}
	keyStore := func(name, secret string) Properties {
		return clientCertificate("ssl.keystore.location", name, "ssl.keystore.password", secret, "ssl.key.password", keyPassword)
	}
	keyFile := func(name, secret string) Properties {
		return clientCertificate("ssl.certificate.location", "client.crt", "ssl.key.location", name, "ssl.key.password", secret)
	}
	oneLine := func(text, lineBreak string) string { return strings.ReplaceAll(text, "\n", lineBreak) }

	for name, c := range map[string]struct {
		p            Properties
		expectedText string
	}{
		"PEM":                    {p: trustStore("ca.pem", "")},
		"DER":                    {p: trustStore(`"ca.der"`, "")},
		"directory":              {p: trust("ssl.ca.location", base.dir)},
		"JKS trust":              {p: trustStore("trust.jks", password)},
		"JKS with no password":   {p: trustStore("trust.jks", "")},
		"PKCS12 called JKS":      {p: trustStore("trust.p12", password).with("ssl.truststore.type", "JKS")},
		"JKS keys as trust":      {p: trustStore("client.jks", password)},
		"PKCS12 keys as trust":   {p: trustStore("client.p12", password)},
		"inline with escapes":    {p: trust("ssl.ca.pem", oneLine(authority.CertificatePEM(), `\n`))},
		"inline on one line":     {p: clientCertificate("ssl.keystore.key", oneLine(client.KeyPEM(), " "), "ssl.keystore.certificate.chain", oneLine(client.CertificatePEM(), ""))},
		"JKS keys":               {p: keyStore("client.jks", password)},
		"PKCS12 keys":            {p: keyStore("client.p12", password)},
		"legacy PKCS12":          {p: keyStore("legacy.p12", password)},
		"encrypted key":          {p: keyFile("encrypted.key", keyPassword)},
		"old encrypted key":      {p: keyFile("old.key", keyPassword)},
		"wrong JKS password":     {trustStore("trust.jks", badPassword), "ssl.truststore.password is missing or wrong"},
		"wrong PKCS12 password":  {keyStore("client.p12", badPassword), "ssl.keystore.password is missing or wrong"},
		"wrong JKS key password": {keyStore("client.jks", password).with("ssl.key.password", badPassword), "ssl.key.password is missing or wrong"},
		"wrong key password":     {keyFile("encrypted.key", badPassword), "ssl.key.password is missing or wrong"},
		"no key password":        {keyFile("encrypted.key", ""), "ssl.key.password is missing or wrong"},
		"wrong old key password": {keyFile("old.key", badPassword), "ssl.key.password is missing or wrong"},
		"truncated":              {trustStore("truncated.jks", ""), "damaged JKS"},
		"key as trust":           {trustStore("old.key", ""), "holds no certificate"},
		"trust as keys":          {keyStore("trust.jks", password), "holds no private key"},
		"mismatched certificate": {keyFile("old.key", keyPassword).with("ssl.certificate.location", "ca.pem"), "no certificate that belongs"},
	} {
		t.Run(name, func(t *testing.T) {
			if err := tryDial(t, brokers, c.p); c.expectedText == "" {
				requireNoError(t, err)
			} else {
				requireErrorContains(t, err, c.expectedText)
			}
		})
	}
}

func TestCommonNameIsUsedOnlyWithoutDNSNames(t *testing.T) {
	authority := secured.NewCA("authority")
	s := must(newTLSSettings(newProperties("ssl.ca.pem", authority.CertificatePEM())))
	verify := func(server secured.Identity) error {
		return s.verifyChain("broker", []*x509.Certificate{server.Certificate})
	}
	requireNoError(t, verify(authority.Issue("broker")))
	requireErrorContains(t, verify(authority.Issue("other")), "not broker")
	requireErrorContains(t, verify(authority.Issue("broker", "other")), "not broker")
}
