// Package server runs NATS in process: on disk, with an fsync before every
// acknowledgement, and for holders of credentials alone.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	nats "github.com/nats-io/nats-server/v2/server"
	natsclient "github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/muster/muster/messages"
)

const (
	// maxPayload holds the longest text with every byte escaped.
	maxPayload = 4 << 20
	// maxStore leaves the limit to the disk. The server's default is three quarters
	// of what is free at its start, which would outlast a shortage.
	maxStore = 1 << 60
	// compactEvery is how often the server rewrites the files that hold mostly dropped messages.
	// It does so on the timer of its syncs, for which it has no other use here.
	compactEvery = 10 * time.Second
	// startTimeout allows for recovering large streams after a crash.
	startTimeout = 2 * time.Minute
	// loginSeconds allows for a whole fleet that reconnects at once to a busy host.
	loginSeconds = 10
)

// Options configure a Server.
type Options struct {
	Dir    string      // where JetStream keeps its files
	Listen string      // HOST:PORT; port 0 picks a free one
	TLS    *tls.Config // if set, every client but one in process must use it
	Users  []User
	Log    zerolog.Logger
}

// A Server is a running NATS server. It outlasts a full disk: see guard.
type Server struct {
	address   string
	stuck     chan string
	stopGuard func()

	mu      sync.Mutex
	options Options
	nats    *nats.Server
	refusal *refusal // set while nothing can be stored
}

// Start starts a server and returns once it takes connections.
func Start(o Options) (*Server, error) {
	if err := os.MkdirAll(o.Dir, 0o700); err != nil {
		return nil, fmt.Errorf("start the server: %w", err)
	}
	if err := probe(o.Dir, roomToStart); err != nil {
		return nil, fmt.Errorf("start the server: %w", err)
	}
	if err := unseal(o.Dir); err != nil {
		return nil, err
	}
	s := &Server{options: o, stuck: make(chan string, 1)}
	if err := s.start(); err != nil {
		return nil, err
	}
	s.address = s.nats.Addr().String()
	// A restart keeps the port, and a reload must find the host as it was written.
	host, _, _ := net.SplitHostPort(o.Listen)
	_, port, _ := net.SplitHostPort(s.address)
	s.options.Listen = net.JoinHostPort(host, port)

	ctx, cancel := context.WithCancel(context.Background())
	var guarding sync.WaitGroup
	guarding.Go(func() { s.guard(ctx, o.Dir, o.Log) })
	s.stopGuard = func() {
		cancel()
		guarding.Wait()
	}
	return s, nil
}

func (s *Server) start() error {
	if s.refusal == nil {
		if err := mendSettings(s.options.Dir); err != nil {
			return fmt.Errorf("start the server: %w", err)
		}
	}
	options, err := s.natsOptions(nil)
	if err != nil {
		return err
	}
	ns, err := nats.NewServer(options)
	if err != nil {
		return fmt.Errorf("start the server: %w", err)
	}
	log := &logger{log: s.options.Log, fatal: make(chan error, 1), stuck: s.stuck}
	ns.SetLogger(log, false, false)
	s.nats = ns
	ns.Start()
	// Start returns once it has tried to listen, and reports a failure only to the logger.
	select {
	case err = <-log.fatal:
	default:
		if !ns.ReadyForConnections(startTimeout) {
			err = errors.New("it did not become ready")
		}
	}
	if err == nil && s.refusal != nil {
		err = s.refusal.serve(ns)
	}
	if err != nil {
		s.stop()
		return fmt.Errorf("start the server on %s: %w", s.options.Listen, err)
	}
	return nil
}

func (s *Server) stop() {
	if s.refusal != nil {
		s.refusal.close()
	}
	s.nats.Shutdown()
	s.nats.WaitForShutdown()
}

// natsOptions returns the options for a start or, given the running server's core account, for a reload.
func (s *Server) natsOptions(core *nats.Account) (*nats.Options, error) {
	o := s.options
	host, portText, err := net.SplitHostPort(o.Listen)
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if err != nil || portErr != nil {
		return nil, fmt.Errorf("%q is not an address to listen on, such as 127.0.0.1:4222", o.Listen)
	}
	if s.refusal != nil {
		o.Users = append(slices.Clone(o.Users), s.refusal.user)
	}
	options := &nats.Options{}
	config := messages.Encode(object{"accounts": accounts(o.Users, core == nil)})
	if err := options.ProcessConfigString(string(config)); err != nil {
		return nil, fmt.Errorf("configure the server's accounts: %w", err)
	}
	if core != nil {
		if err := importStreams(options.Accounts, o.Users, core); err != nil {
			return nil, fmt.Errorf("configure the server's accounts: %w", err)
		}
	}
	options.Host, options.Port = host, int(port)
	if port == 0 {
		options.Port = nats.RANDOM_PORT
	}
	options.ServerName, options.NoSigs, options.MaxPayload = "muster", true, maxPayload
	options.TLSConfig, options.TLSTimeout, options.AuthTimeout = o.TLS, loginSeconds, loginSeconds
	options.JetStream, options.StoreDir = s.refusal == nil, o.Dir
	options.SyncAlways, options.JetStreamMaxStore = true, maxStore
	options.SyncInterval, options.DisableJetStreamBanner = compactEvery, true
	options.NoSublistCache = true // each event has a subject of its own, so a cache would only churn
	return options, nil
}

// importStreams has the accounts import from the running core account. Imports
// that were parsed name a copy with no subscriptions, which a reload puts in
// force for a moment: a client that subscribed just then would crash the server.
func importStreams(accounts []*nats.Account, users []User, core *nats.Account) error {
	subjects := make(map[string][]string, len(users))
	for _, user := range users {
		subjects[accountName(user.Identity)] = heard(user.Identity)
	}
	for _, account := range accounts {
		for _, subject := range subjects[account.Name] {
			if err := account.AddStreamImport(core, subject, ""); err != nil {
				return err
			}
		}
	}
	return nil
}

// Address returns the HOST:PORT that the server listens on.
func (s *Server) Address() string { return s.address }

// InProcess returns the option that connects a client without a socket.
func (s *Server) InProcess() natsclient.Option { return natsclient.InProcessServer(s) }

// InProcessConn implements natsclient.InProcessConnProvider.
func (s *Server) InProcessConn() (net.Conn, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.nats.InProcessConn()
}

// SetUsers replaces who may connect, at once, and disconnects everyone else.
func (s *Server) SetUsers(users []User) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.options.Users = users
	core, err := s.nats.LookupAccount(coreAccount)
	if err != nil {
		return err
	}
	options, err := s.natsOptions(core)
	if err != nil {
		return err
	}
	// A reload would make the new accounts, but starts the service imports only of those that it finds.
	for _, account := range options.Accounts {
		s.nats.LookupOrRegisterAccount(account.Name)
	}
	return s.nats.ReloadOptions(options)
}

// Stop returns once the server has ended and closed its files.
func (s *Server) Stop() {
	s.stopGuard()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stop()
	seal(s.options.Dir)
}
