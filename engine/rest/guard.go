package rest

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// admit says why a request may not be served.
func (s *Server) admit(w http.ResponseWriter, r *http.Request) error {
	if host := (&url.URL{Host: r.Host}).Hostname(); !s.knownAs(host) {
		return failf(codeForbidden, "this server is not known as %s: if it should be, start it with --allow-host %[1]s", host)
	}
	// A browser sends Origin with every POST, and the server has no pages of its own.
	if origin := r.Header.Get("Origin"); origin != "" && origin != "http://"+r.Host && origin != "https://"+r.Host {
		return failf(codeForbidden, "a web page (%s) may not use this server", origin)
	}
	if s.options.User == "" {
		return nil
	}
	if user, password, _ := r.BasicAuth(); same(user, s.options.User)&same(password, s.options.Password) == 0 {
		w.Header().Set("WWW-Authenticate", `Basic realm="tumble", charset="UTF-8"`)
		return failf(codeUnauthenticated, "the user name or password is missing or wrong")
	}
	return nil
}

// knownAs guards against a page whose own name has been pointed at this
// machine. That cannot be done with an address.
func (s *Server) knownAs(host string) bool {
	named := func(name string) bool { return strings.EqualFold(name, host) }
	if host == "" || named("localhost") || slices.ContainsFunc(s.options.Hosts, named) {
		return true
	}
	_, err := netip.ParseAddr(host)
	return err == nil
}

// same gives 1 for equal texts. It compares digests, so its time does not give away a length either.
func same(a, b string) int {
	x, y := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return subtle.ConstantTimeCompare(x[:], y[:])
}
