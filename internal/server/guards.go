package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"connectrpc.com/connect"

	"github.com/profstore/profstore/internal/otlp"
)

// guard lets through only the requests that are meant for this server, and allowed.
func (s *Server) guard(next http.Handler) http.Handler {
	origins := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		if r.ProtoMajor == 1 && s.connections.Load() > maxConnections*3/4 {
			w.Header().Set("Connection", "close") // or idle clients would keep the others out
		}
		switch host := hostName(r.Host); {
		case !s.isOwnName(host):
			refuse(w, r, http.StatusForbidden, fmt.Errorf("this server does not go by the name %.100q; if it should, start it with --allow-host", host))
		case origins.Check(r) != nil:
			refuse(w, r, http.StatusForbidden, fmt.Errorf("a page from another origin may not %s here", r.Method))
		case !isPublic(r) && !s.isAuthorised(r):
			w.Header().Set("WWW-Authenticate", `Basic realm="profstore"`)
			refuse(w, r, http.StatusUnauthorized, errNoToken)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

var errNoToken = errors.New("give the server's token, as a bearer token or as the password of any user")

func hostName(hostPort string) string {
	return strings.ToLower(strings.TrimSuffix((&url.URL{Host: hostPort}).Hostname(), "."))
}

// isOwnName checks the Host header, against DNS rebinding. Off loopback, the server cannot know
// its names, so it checks only if it was given some.
func (s *Server) isOwnName(host string) bool {
	if !s.loopback && len(s.opts.Hosts) == 0 {
		return true
	}
	if ip, err := netip.ParseAddr(host); err == nil && (ip.IsLoopback() || !s.loopback) {
		return true
	}
	return host == "localhost" || strings.HasSuffix(host, ".localhost") || host == hostName(s.opts.Address) ||
		slices.ContainsFunc(s.opts.Hosts, func(allowed string) bool { return hostName(allowed) == host })
}

// isPublic is true of what cannot bring a token, and gets no data: a probe, and a CORS preflight.
func isPublic(r *http.Request) bool {
	return r.URL.Path == "/ready" || r.Method == http.MethodOptions && r.URL.Path == "/export/firefox"
}

func (s *Server) isAuthorised(r *http.Request) bool {
	_, given, isBasic := r.BasicAuth()
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); !isBasic && strings.EqualFold(scheme, "Bearer") {
		given = strings.TrimSpace(token)
	}
	// Hashes have one length, so the time tells nothing of the token's.
	got, want := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(s.opts.Token))
	return s.opts.Token == "" || subtle.ConstantTimeCompare(got[:], want[:]) == 1
}

// refuse answers in the protocol of the request.
func refuse(w http.ResponseWriter, r *http.Request, status int, cause error) {
	if otlp.Owns(r.URL.Path) {
		otlp.Refuse(w, r, status, cause)
		return
	} else if !isRPC(r.URL.Path) {
		http.Error(w, cause.Error(), status)
		return
	}
	code := connect.CodeInvalidArgument
	switch status {
	case http.StatusUnauthorized:
		code = connect.CodeUnauthenticated
	case http.StatusForbidden:
		code = connect.CodePermissionDenied
	case http.StatusServiceUnavailable, http.StatusRequestTimeout:
		code = connect.CodeUnavailable
	}
	_ = connect.NewErrorWriter().Write(w, r, connect.NewError(code, cause)) // the client has gone
}
