// Package server puts a store on the network. It listens, decides who may ask, bounds what
// requests may take, and routes them to the packages that answer.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/net/netutil"

	"github.com/profstore/profstore/internal/intake"
	"github.com/profstore/profstore/store"
)

// ErrExposed means that an address is open to other machines, and nothing says who may use it.
var ErrExposed = errors.New("other machines can reach this address")

// Options configure a Server.
type Options struct {
	Address string

	Token  string   // that every request must bring, unless it is empty
	NoAuth bool     // allows any Address with no Token
	Hosts  []string // the names that the server goes by, beside localhost

	CertFile, KeyFile string // for TLS

	// Intake has the limits on uploads, and the log and the memory of the whole server.
	Intake intake.Options
}

const (
	maxConnections = 4096
	maxHeaderBytes = 64 << 10
)

// timeouts are the same for every server, except in tests.
type timeouts struct {
	header, request time.Duration // to send them
	uploadQueue     time.Duration // to get a turn; most clients give up after 10 seconds
	queryQueue      time.Duration
	query           time.Duration
	slowReader      time.Duration // that a query may spend waiting for its client, and keep its turn
	stall           time.Duration // to take the next piece of a response
	idle            time.Duration
	shutdown        time.Duration // for the requests that are under way
}

var defaultTimeouts = timeouts{
	header: 10 * time.Second, request: time.Minute, uploadQueue: 8 * time.Second, queryQueue: 20 * time.Second, query: 5 * time.Minute,
	slowReader: 250 * time.Millisecond, stall: 30 * time.Second, idle: 2 * time.Minute, shutdown: 5 * time.Second,
}

// A Server has an address, and answers on it once Serve is called.
type Server struct {
	opts     Options
	log      *slog.Logger
	timeouts timeouts
	memory   *memoryGuard
	listener net.Listener
	loopback bool
	tls      *tls.Config // nil for plain HTTP

	connections atomic.Int64
}

// Listen claims the address. It needs no store, so that a mistake leaves none behind.
func Listen(opts Options) (_ *Server, err error) {
	s := &Server{opts: opts, log: opts.Intake.Log, timeouts: defaultTimeouts, memory: newMemoryGuard(opts.Intake.Memory())}
	address, err := net.ResolveTCPAddr("tcp", opts.Address)
	if err != nil {
		return nil, err
	}
	if s.loopback = address.IP.IsLoopback(); !s.loopback && opts.Token == "" && !opts.NoAuth {
		return nil, fmt.Errorf("%s: %w", opts.Address, ErrExposed)
	}
	if opts.CertFile != "" {
		if s.tls, err = tlsConfig(opts.CertFile, opts.KeyFile, s.log); err != nil {
			return nil, err
		}
	}
	if s.listener, err = net.ListenTCP("tcp", address); err != nil {
		return nil, err
	}
	return s, nil
}

// URL returns where the server listens, with the port that it got.
func (s *Server) URL() string {
	if s.tls != nil {
		return "https://" + s.listener.Addr().String()
	}
	return "http://" + s.listener.Addr().String()
}

// Close gives up the address of a server that will not serve.
func (s *Server) Close() error { return s.listener.Close() }

// Serve answers until ctx ends. Then it finishes the requests that are under way, and ends
// its sessions.
func (s *Server) Serve(ctx context.Context, st *store.Store) error {
	uploads := intake.New(st, s.opts.Intake)
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(true)
	protocols.SetUnencryptedHTTP2(true) // for gRPC
	server := &http.Server{
		Handler: s.routes(st, uploads), Protocols: &protocols, TLSConfig: s.tls, ConnState: s.countConnection,
		ReadHeaderTimeout: s.timeouts.header, ReadTimeout: s.timeouts.request, IdleTimeout: s.timeouts.idle,
		MaxHeaderBytes: maxHeaderBytes, HTTP2: &http.HTTP2Config{MaxConcurrentStreams: 32, WriteByteTimeout: s.timeouts.stall},
		ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	if !s.loopback && s.opts.Token == "" {
		s.log.Warn("anybody who can reach this address can read and write the store")
	} else if !s.loopback && s.tls == nil {
		s.log.Warn("without TLS, the token and the profiles cross the network in the clear")
	}
	failed := make(chan error, 1)
	go func() {
		if limited := netutil.LimitListener(s.listener, maxConnections); s.tls != nil {
			failed <- server.ServeTLS(limited, "", "")
		} else {
			failed <- server.Serve(limited)
		}
	}()
	s.log.Info("serving", "url", s.URL(), "store", st.Dir())
	select {
	case err := <-failed:
		return errors.Join(err, server.Close(), uploads.Close())
	case <-ctx.Done():
	}
	s.log.Info("shutting down")
	patience, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.timeouts.shutdown)
	defer cancel()
	if server.Shutdown(patience) != nil {
		s.log.Warn("cutting off the requests that have not finished")
		_ = server.Close() // the listener is closed already
	}
	if err := <-failed; !errors.Is(err, http.ErrServerClosed) {
		return errors.Join(err, uploads.Close())
	}
	return uploads.Close()
}

func (s *Server) countConnection(_ net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		s.connections.Add(1)
	case http.StateClosed, http.StateHijacked:
		s.connections.Add(-1)
	}
}
