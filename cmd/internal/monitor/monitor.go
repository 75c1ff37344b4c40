// Package monitor serves /healthz, /readyz and /metrics for a lead or a worker.
// They need no token, so they hold no task's text, and no label has a value that a user chose.
package monitor

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/rs/zerolog"
)

// askTimeout bounds a probe's or a scrape's wait for the lead.
const askTimeout = 2 * time.Second

// A Server is a process's HTTP port.
type Server struct {
	// Mux takes further handlers, also while it serves.
	Mux  *http.ServeMux
	Addr *net.TCPAddr

	registry *prometheus.Registry
	metric   promauto.Factory
	ready    atomic.Pointer[func(context.Context) error]
	server   *http.Server
	ended    chan struct{}
}

// Listen serves on HOST:PORT until Close. The process is healthy at once, and not ready.
func Listen(address string, logger zerolog.Logger) (*Server, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	s := &Server{
		Mux: http.NewServeMux(), Addr: listener.Addr().(*net.TCPAddr),
		registry: prometheus.NewRegistry(), ended: make(chan struct{}),
	}
	s.metric = promauto.With(s.registry)
	s.registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{Namespace: "muster"}))
	s.metric.NewGaugeFunc(prometheus.GaugeOpts{Name: "muster_process_goroutines", Help: "Goroutines of this process."},
		func() float64 { return float64(runtime.NumGoroutine()) })
	s.ReadyWhen(func(context.Context) error { return errors.New("it is starting") })
	s.Mux.Handle("GET /metrics", promhttp.HandlerFor(s.registry, promhttp.HandlerOpts{
		MaxRequestsInFlight: 8, DisableCompression: true,
	}))
	s.Mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	s.Mux.HandleFunc("GET /readyz", s.readyz)
	s.server = &http.Server{
		Handler: s.Mux, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute,
		WriteTimeout: 2 * time.Minute, IdleTimeout: 2 * time.Minute,
		MaxHeaderBytes: 64 << 10, ErrorLog: log.New(logger, "", 0),
	}
	go func() {
		defer close(s.ended)
		if err := s.server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			logger.Error().Err(err).Msg("HTTP is no longer served")
		}
	}()
	return s, nil
}

// ReadyWhen sets the test behind /readyz. Anyone may read its error.
func (s *Server) ReadyWhen(test func(context.Context) error) { s.ready.Store(&test) }

func (s *Server) readyz(w http.ResponseWriter, r *http.Request) {
	if err := (*s.ready.Load())(r.Context()); err != nil {
		http.Error(w, "not ready: "+err.Error(), http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ok")
}

// Close frees the port and ends every request.
func (s *Server) Close() {
	_ = s.server.Close() // the port is free in any case
	<-s.ended
}

// A tally counts by one label. Each known value is there from the start, so that
// rate() sees its first increase; any other counts as "other".
type tally[V ~string] map[V]prometheus.Counter

func newTally[V ~string](s *Server, name, help, label string, values ...V) tally[V] {
	vec := s.metric.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	t := tally[V]{"other": vec.WithLabelValues("other")}
	for _, value := range values {
		t[value] = vec.WithLabelValues(string(value))
	}
	return t
}

func (t tally[V]) count(value V) {
	if t[value] == nil {
		value = "other"
	}
	t[value].Inc()
}

// seconds are the buckets of every duration: an echo takes milliseconds, a review may take a day.
var seconds = []float64{.01, .1, 1, 5, 15, 30, 60, 120, 300, 600, 1200, 1800, 3600, 4 * 3600, 24 * 3600}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
