// Package lead takes tasks from the inbox, routes them and gives them to workers.
//
// Package state decides; this package does the I/O around it. Its loop gathers
// the inputs that are waiting, stores their events as one commit, and only then
// answers, assigns and publishes. Beside the loop run the intake, the trimmer, the
// replies, retention and the sweeper, and package api, which answers requests.
package lead

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/muster/muster/lead/api"
	"github.com/muster/muster/lead/config"
	"github.com/muster/muster/lead/store"
	"github.com/muster/muster/messages"
)

// Options configure a lead.
type Options struct {
	// Config is watched for edits, which are loaded with ConfigOptions.
	Config        *config.Config
	ConfigOptions config.Options
	// Passing makes a lead that serves a command while no other runs. It routes
	// nothing, and gives work to no worker but that of `muster run`.
	Passing bool
	// ConfigError, if set, is why a passing lead refuses what the configuration
	// would have to admit. What waited in the inbox before it, it leaves there.
	ConfigError error
	// Witness is the file that notes where the streams end; see store.Open. It is empty on an outside server.
	Witness string
	// Keyring is nil on an outside server.
	Keyring api.Keyring
	// SignIns is nil if no dashboard is served.
	SignIns api.SignIns
	// Lives, if set, reports whether the process of a command that brought a worker lives, if that is known.
	Lives func(worker string) (lives, known bool)
	// Ready, if set, is called once: when the lead first leads, or finds that another does.
	Ready    func()
	Observer Observer // may be nil
	Log      zerolog.Logger
}

// An Observer is told what the lead does. Its methods run in the loop, so they must be quick.
type Observer interface {
	// Leading is called as each term starts and ends.
	Leading(bool)
	// Stored is called once for each event of the term, and may not keep it.
	Stored(*messages.Event)
}

const (
	// subjectLeader is answered by the lead that leads.
	subjectLeader = "muster.leader"
	// leaderTimeout is how long a leader may be silent before another takes over.
	leaderTimeout = 2 * time.Second
	standbyEvery  = 500 * time.Millisecond
)

var errStandby = errors.New("another lead leads")

type lead struct {
	Options
	nc     *nats.Conn
	config *configuration
}

// Run leads the fleet on a connection with an operator's rights until ctx ends,
// standing by while another lead does. Whatever fails, it starts again from the
// log; it gives up only on data that it must not touch, or a server that has no
// JetStream.
func Run(ctx context.Context, nc *nats.Conn, o Options) error {
	l := &lead{Options: o, nc: nc, config: newConfiguration(o.Config, o.ConfigError)}
	if o.Ready == nil {
		o.Ready = func() {}
	}
	l.Ready = sync.OnceFunc(o.Ready)
	if o.Lives == nil {
		l.Lives = func(string) (bool, bool) { return false, false }
	}

	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if !o.Passing {
		watching.Go(func() { config.Watch(ctx, o.Config, o.ConfigOptions, l.config.set) })
	}

	var last string
	err := backoff.RetryNotify(func() error { return l.serveTerm(ctx) },
		backoff.WithContext(backoff.NewExponentialBackOff(
			backoff.WithInitialInterval(20*time.Millisecond), backoff.WithMaxInterval(standbyEvery),
			backoff.WithMaxElapsedTime(0),
		), ctx),
		func(err error, _ time.Duration) {
			if err.Error() != last {
				last = err.Error()
				l.Log.Warn().Err(err).Msg("not leading; will try again")
			}
		})
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// serveTerm takes over, and leads until something fails.
func (l *lead) serveTerm(ctx context.Context) error {
	if err := l.checkVacant(ctx); err != nil {
		return err
	}
	recovered, err := l.recoverState(ctx)
	if err == nil {
		err = recovered.store.Blame(ctx, newTerm(l, recovered).run(ctx))
		recovered.store.Close()
	}
	switch {
	case errors.Is(err, store.ErrUnusable), l.nc.IsClosed():
		return backoff.Permanent(err)
	case store.NoJetStream(err):
		const advice = "start it with `jetstream { sync_interval: always }`"
		return backoff.Permanent(fmt.Errorf("the server has no JetStream for this user; %s: %w", advice, err))
	case ctx.Err() == nil && !errors.Is(err, store.ErrDeposed) && l.nc.IsConnected() && len(l.nc.Servers()) > 1:
		_ = l.nc.ForceReconnect() // this node of the cluster may be cut off from the rest
	}
	return err
}

func (l *lead) checkVacant(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, leaderTimeout)
	defer cancel()
	if _, err := l.nc.RequestWithContext(ctx, subjectLeader, nil); err != nil {
		return nil // Nobody answered. If a leader lives after all, the claim fences it.
	}
	l.Ready()
	return errStandby
}
