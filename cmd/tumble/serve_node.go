package main

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/spf13/pflag"

	"tumble/engine"
	"tumble/engine/rest"
)

// nodeFlags make a server one node of a cluster.
type nodeFlags struct{ cluster, advertise string }

func (n *nodeFlags) addTo(flags *pflag.FlagSet) {
	flags.StringVar(&n.cluster, "cluster", "", "share the catalog and the persistent queries with the other servers of this `NAME`")
	flags.StringVar(&n.advertise, "advertise", "", "the `URL` at which they reach this one (default: the address that it listens on)")
}

// node returns nil if there is no cluster. It lets the server be called by its advertised name.
func (n *nodeFlags) node(listening net.Addr, options *rest.Options) (*engine.NodeConfig, error) {
	scheme := "http"
	if options.TLS != nil {
		scheme = "https"
	}
	advertise := n.advertise
	switch {
	case n.cluster == "" && advertise != "":
		return nil, errors.New("--advertise is for a node of a cluster, which --cluster names")
	case n.cluster == "":
		return nil, nil
	case advertise == "" && listening.(*net.TCPAddr).IP.IsUnspecified():
		return nil, fmt.Errorf("the other nodes cannot call %s: give --advertise, such as %s://this-host:8088", listening, scheme)
	case advertise == "":
		advertise = scheme + "://" + listening.String()
	}
	if u, err := url.Parse(advertise); err == nil { // the engine refuses any other
		options.Hosts = append(options.Hosts, u.Hostname())
	}
	transport := &http.Transport{MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute, TLSClientConfig: trustingOwn(options.TLS)}
	client := &http.Client{
		Transport:     ownLogin{transport, options.User, options.Password},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return &engine.NodeConfig{Cluster: n.cluster, Advertise: advertise, Client: client}, nil
}

// trustingOwn trusts the machine's authorities, and the server's own chain, which nodes often share.
func trustingOwn(server *tls.Config) *tls.Config {
	if server == nil {
		return nil
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	for _, der := range server.Certificates[0].Certificate {
		if certificate, err := x509.ParseCertificate(der); err == nil {
			roots.AddCert(certificate)
		}
	}
	return &tls.Config{RootCAs: roots}
}

// ownLogin gives the server's own account to a call that is on no client's behalf.
type ownLogin struct {
	*http.Transport
	user, password string
}

func (l ownLogin) RoundTrip(r *http.Request) (*http.Response, error) {
	if l.user != "" && r.Header.Get("Authorization") == "" {
		r = r.Clone(r.Context())
		r.SetBasicAuth(l.user, l.password)
	}
	return l.Transport.RoundTrip(r)
}
