package secured

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"
)

// Identity is a test certificate and its private key.
type Identity struct {
	Certificate *x509.Certificate
	Key         *ecdsa.PrivateKey
}

// NewCA returns a self-signed certificate authority.
func NewCA(name string) Identity {
	return Identity{}.signCertificate(name, &x509.Certificate{IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign})
}

// Issue returns a certificate signed by i: for a client or, given host names or IP addresses, for a server.
func (i Identity) Issue(name string, hosts ...string) Identity {
	template := &x509.Certificate{KeyUsage: x509.KeyUsageDigitalSignature}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return i.signCertificate(name, template)
}

func (i Identity) signCertificate(name string, template *x509.Certificate) Identity {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template.Subject = pkix.Name{CommonName: name}
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	if i.Certificate == nil {
		i = Identity{template, key}
	}
	der := must(x509.CreateCertificate(rand.Reader, template, i.Certificate, key.Public(), i.Key))
	return Identity{must(x509.ParseCertificate(der)), key}
}

// CertificatePEM returns the certificate as PEM.
func (i Identity) CertificatePEM() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: i.Certificate.Raw}))
}

// KeyPEM returns the key as unencrypted PKCS #8.
func (i Identity) KeyPEM() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(i.Key))}))
}

// ServerConfig returns the configuration of a Go server that presents this identity.
func (i Identity) ServerConfig() *tls.Config {
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{i.Certificate.Raw}, PrivateKey: i.Key}}}
}

// must panics on an error. It wraps calls that fail only on arguments that this package never passes.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
