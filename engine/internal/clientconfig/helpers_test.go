package clientconfig

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
)

// secret is in every password, and must be in no error or note.
const secret = "s3cret"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

// says checks that err is one line with the given part and no secret, or nil if the part is empty.
func says(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil && part == "" {
		return
	}
	if err == nil || part == "" || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "\n") || strings.Contains(err.Error(), secret) {
		t.Errorf("got error %v, want %q", err, part)
	}
}

// A folder holds a settings file and what it names.
type folder string

func (f folder) put(name string, data []byte) {
	must(0, os.WriteFile(filepath.Join(string(f), name), data, 0o600))
}

func (f folder) read(lines ...string) (*File, error) {
	return interpret([]byte(strings.Join(lines, "\n")), string(f))
}

func read(lines ...string) (*File, error) { return folder("").read(lines...) }

type party struct {
	certificate *x509.Certificate
	key         *ecdsa.PrivateKey
}

// issue makes an authority if issuer is nil.
func issue(issuer *party, name string, hosts ...string) *party {
	p := &party{key: must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), certificate: &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(time.Hour), IsCA: issuer == nil, BasicConstraintsValid: true,
	}}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			p.certificate.IPAddresses = append(p.certificate.IPAddresses, ip)
		} else {
			p.certificate.DNSNames = append(p.certificate.DNSNames, host)
		}
	}
	if issuer == nil {
		issuer = p
	}
	p.certificate = must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, p.certificate, issuer.certificate, p.key.Public(), issuer.key))))
	return p
}

func armour(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

func (p *party) pem() []byte    { return armour("CERTIFICATE", p.certificate.Raw) }
func (p *party) keyDER() []byte { return must(x509.MarshalPKCS8PrivateKey(p.key)) }
func (p *party) keyPEM() []byte { return armour("PRIVATE KEY", p.keyDER()) }

// serving asks for a client's certificate if clients is not nil.
func (p *party) serving(clients *party) *tls.Config {
	config := &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{p.certificate.Raw}, PrivateKey: p.key}}}
	if clients != nil {
		config.ClientAuth, config.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
		config.ClientCAs.AddCert(clients.certificate)
	}
	return config
}
