package kafka

import (
	"bytes"
	"crypto"
	"crypto/sha1"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"
)

// keyStore is the decoded content of key stores, trust stores or PEM text.
type keyStore struct {
	certificates []*x509.Certificate
	keys         []crypto.PrivateKey
}

// storePasswords are the passwords of a store and of its private keys, each with the name of its property for error
// messages. Private keys are skipped if keyProperty is empty.
type storePasswords struct {
	store, storeProperty string
	key, keyProperty     string
}

// loadRootCAs returns the configured CA certificates, or nil to use the system's.
func (p Properties) loadRootCAs() (*x509.CertPool, error) {
	const passwordProperty = "ssl.truststore.password"
	if p.get("ssl.ca.location") == "probe" { // librdkafka's value for the system CAs
		p = p.With(map[string]string{"ssl.ca.location": ""})
	}
	s, sources, err := p.loadKeyStore(storePasswords{store: p.getRaw(passwordProperty), storeProperty: passwordProperty},
		"ssl.truststore.location", "ssl.truststore.certificates", "ssl.ca.location", "ssl.ca.pem")
	if err != nil || sources == "" {
		return nil, err
	}
	if len(s.certificates) == 0 {
		return nil, fmt.Errorf("%s holds no certificate: it should contain the CA certificate that signed the brokers' certificates", sources)
	}
	pool := x509.NewCertPool()
	for _, certificate := range s.certificates {
		pool.AddCert(certificate)
	}
	return pool, nil
}

// loadClientCertificates returns each configured private key with its certificate chain.
func (p Properties) loadClientCertificates() ([]tls.Certificate, error) {
	const storeProperty, keyProperty = "ssl.keystore.password", "ssl.key.password"
	s, sources, err := p.loadKeyStore(storePasswords{store: p.getRaw(storeProperty, keyProperty), storeProperty: storeProperty, key: p.getRaw(keyProperty, storeProperty), keyProperty: keyProperty},
		"ssl.keystore.location", "ssl.keystore.certificate.chain", "ssl.keystore.key",
		"ssl.certificate.location", "ssl.certificate.pem", "ssl.key.location", "ssl.key.pem")
	if err != nil || sources == "" {
		return nil, err
	}
	if len(s.keys) == 0 {
		return nil, fmt.Errorf("%s holds no private key: name the client's key too, or use ssl.truststore.location if it is a trust store", sources)
	}
	var certificates []tls.Certificate
	for _, key := range s.keys {
		if chain := s.buildChain(key); chain != nil {
			certificates = append(certificates, tls.Certificate{Certificate: chain, PrivateKey: key})
		}
	}
	if certificates == nil {
		return nil, fmt.Errorf("%s holds no certificate that belongs to the private key: name the certificate that was issued for it", sources)
	}
	return certificates, nil
}

// buildChain returns the certificate of key followed by its issuers, regardless of their order in s.
func (s keyStore) buildChain(key crypto.PrivateKey) (chain [][]byte) {
	signer, ok := key.(crypto.Signer)
	if !ok {
		return nil
	}
	isNextInChain := func(c *x509.Certificate) bool {
		return signer.Public().(interface{ Equal(crypto.PublicKey) bool }).Equal(c.PublicKey)
	}
	for rest := slices.Clone(s.certificates); ; {
		i := slices.IndexFunc(rest, isNextInChain)
		if i < 0 {
			return chain
		}
		certificate := rest[i]
		chain, rest = append(chain, certificate.Raw), slices.DeleteFunc(rest, certificate.Equal)
		isNextInChain = func(c *x509.Certificate) bool { return bytes.Equal(c.RawSubject, certificate.RawIssuer) }
	}
}

// loadKeyStore merges the files and inline PEM of those keys that are set. sources lists those keys, for error
// messages.
func (p Properties) loadKeyStore(passwords storePasswords, keys ...string) (s keyStore, sources string, err error) {
	keys = slices.DeleteFunc(keys, func(key string) bool { return p.get(key) == "" })
	for _, key := range keys {
		contents, err := p.readStoreContents(key)
		if err != nil {
			return keyStore{}, "", err
		}
		for _, data := range contents {
			if err := s.addContent(data, passwords); err != nil {
				return keyStore{}, "", fmt.Errorf("%s: %w", key, err)
			}
		}
	}
	return s, strings.Join(keys, " with "), nil
}

// readStoreContents returns the inline value of key, the content of its file or, for a directory in ssl.ca.location,
// the content of each PEM file in it.
func (p Properties) readStoreContents(key string) ([][]byte, error) {
	value := p.get(key)
	if !strings.HasSuffix(key, ".location") {
		return [][]byte{[]byte(value)}, nil
	}
	files, err := os.ReadDir(p.resolvePath(value))
	if key != "ssl.ca.location" || err != nil {
		data, err := p.readReferencedFile(key, value)
		return [][]byte{data}, err
	}
	var contents [][]byte
	for _, file := range files {
		if data, err := readFile(filepath.Join(p.resolvePath(value), file.Name())); err == nil && pemBlockPattern.Match(data) {
			contents = append(contents, data)
		}
	}
	return contents, nil
}

// addContent detects the format from data, because files often differ from their configured store type. Library errors
// are not wrapped, because they may quote a private key.
func (s *keyStore) addContent(data []byte, passwords storePasswords) error {
	const jksMagic, asn1Sequence = "\xfe\xed\xfe\xed", "\x30"
	if bytes.HasPrefix(data, []byte(jksMagic)) {
		return s.addJKS(data, passwords)
	}
	if blocks := pemBlockPattern.FindAllStringSubmatch(decodeText(data), -1); blocks != nil {
		return s.addPEM(blocks, passwords)
	}
	if !bytes.HasPrefix(data, []byte(asn1Sequence)) {
		return errors.New("it is not PKCS12, JKS or complete PEM: check the file, and that inline PEM ends all its lines but the last with a backslash")
	}
	if s.addCertificates(data) == nil || s.addKey(data) == nil { // bare DER
		return nil
	}
	return s.addPKCS12(data, passwords)
}

func (s *keyStore) addCertificates(der []byte) error {
	certificates, err := x509.ParseCertificates(der)
	if err != nil {
		return errors.New("a certificate in it is damaged: get a new copy")
	}
	s.certificates = append(s.certificates, certificates...)
	return nil
}

func (s *keyStore) addKey(der []byte) error {
	key, err := x509.ParsePKCS8PrivateKey(der)
	if err != nil {
		key, err = x509.ParsePKCS1PrivateKey(der)
	}
	if err != nil {
		key, err = x509.ParseECPrivateKey(der)
	}
	if err != nil {
		return errors.New("its private key is damaged, or is not RSA, ECDSA or Ed25519")
	}
	s.keys = append(s.keys, key)
	return nil
}

func newWrongPasswordError(name, password string) error {
	if placeholderPattern.MatchString(password) {
		return newPlaceholderError(name)
	}
	return fmt.Errorf("it cannot be decrypted: %s is missing or wrong", name)
}

func (s *keyStore) addPKCS12(data []byte, passwords storePasswords) error {
	certificates, err := pkcs12.DecodeTrustStore(data, passwords.store)
	if err == nil {
		s.certificates = append(s.certificates, certificates...)
		return nil
	}
	key, leaf, issuers, err := pkcs12.DecodeChain(data, passwords.store)
	switch {
	case errors.Is(err, pkcs12.ErrIncorrectPassword), errors.Is(err, pkcs12.ErrDecryption):
		return newWrongPasswordError(passwords.storeProperty, passwords.store)
	case err != nil:
		return errors.New("it is damaged, or is PKCS12 with neither one key nor certificates marked as trusted: convert it to PEM with `openssl pkcs12`")
	}
	s.keys, s.certificates = append(s.keys, key), append(append(s.certificates, leaf), issuers...)
	return nil
}

// replaceJKSChecksum gives a JKS file the checksum of the empty password. The store password protects only that
// checksum, which Java skips when it has no password and keystore-go always verifies.
func replaceJKSChecksum(data []byte) []byte {
	const formatSalt = "Mighty Aphrodite"
	entries := data[:max(len(data)-sha1.Size, 0)]
	checksum := sha1.Sum(slices.Concat([]byte(formatSalt), entries))
	return slices.Concat(entries, checksum[:])
}

func (s *keyStore) addJKS(data []byte, passwords storePasswords) error {
	jks := keystore.New(keystore.WithOrderedAliases(), keystore.WithCaseExactAliases())
	if passwords.store == "" {
		data = replaceJKSChecksum(data)
	}
	switch err := jks.Load(bytes.NewReader(data), []byte(passwords.store)); {
	case err != nil && passwords.store != "" && strings.Contains(err.Error(), "invalid digest"):
		return newWrongPasswordError(passwords.storeProperty, passwords.store)
	case err != nil:
		return errors.New("it is a damaged JKS file: get a new copy")
	}
	for _, alias := range jks.Aliases() {
		chain, _ := jks.GetPrivateKeyEntryCertificateChain(alias) // nil for another kind of entry
		if trusted, err := jks.GetTrustedCertificateEntry(alias); err == nil {
			chain = append(chain, trusted.Certificate)
		}
		for _, certificate := range chain {
			if err := s.addCertificates(certificate.Content); err != nil {
				return err
			}
		}
		if passwords.keyProperty == "" || !jks.IsPrivateKeyEntry(alias) {
			continue
		}
		entry, err := jks.GetPrivateKeyEntry(alias, []byte(passwords.key))
		if err != nil {
			return newWrongPasswordError(passwords.keyProperty, passwords.key)
		}
		if err := s.addKey(entry.PrivateKey); err != nil {
			return err
		}
	}
	return nil
}

var (
	// pemBlockPattern does not require line breaks, which inline PEM often lacks.
	pemBlockPattern      = regexp.MustCompile(`(?s)-----BEGIN ([A-Z0-9 ]+)-----(?:\s*Proc-Type:\s*4,ENCRYPTED\s*DEK-Info:\s*(\S+)\s)?(.*?)-----END [A-Z0-9 ]+-----`)
	pemWhitespacePattern = regexp.MustCompile(`\s|\\[nr]`)
)

func (s *keyStore) addPEM(blocks [][]string, passwords storePasswords) error {
	for _, block := range blocks {
		kind, cipher := block[1], block[2]
		der, err := base64.StdEncoding.DecodeString(pemWhitespacePattern.ReplaceAllString(block[3], ""))
		switch {
		case err != nil:
			err = errors.New("its PEM is damaged: copy it again")
		case kind == "CERTIFICATE":
			err = s.addCertificates(der)
		case passwords.keyProperty == "" || !strings.HasSuffix(kind, "PRIVATE KEY"):
		case kind == "ENCRYPTED PRIVATE KEY":
			err = s.addEncryptedKey(der, passwords)
		case cipher != "":
			//nolint:staticcheck // OpenSSL's old encryption is weak, but it is what the file has.
			der, err = x509.DecryptPEMBlock(&pem.Block{Headers: map[string]string{"DEK-Info": cipher}, Bytes: der}, []byte(passwords.key))
			if err != nil || s.addKey(der) != nil {
				err = newWrongPasswordError(passwords.keyProperty, passwords.key)
			}
		default:
			err = s.addKey(der)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *keyStore) addEncryptedKey(der []byte, passwords storePasswords) error {
	key, err := pkcs8.ParsePKCS8PrivateKey(der, []byte(passwords.key))
	if err != nil && passwords.key != "" && !strings.Contains(err.Error(), "incorrect password") {
		return errors.New("its key is encrypted with an unsupported legacy algorithm: convert it with `openssl pkcs8 -topk8 -v2 aes-256-cbc`")
	} else if err != nil {
		return newWrongPasswordError(passwords.keyProperty, passwords.key)
	}
	s.keys = append(s.keys, key)
	return nil
}
