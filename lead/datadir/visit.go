package datadir

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/muster/muster/lead"
	"github.com/muster/muster/lead/config"
	"github.com/muster/muster/messages/client"
)

// vacancyEvery is how often a visit looks whether it should start or stop hosting.
const vacancyEvery = 50 * time.Millisecond

// hostPatience is how long the holder of server.lock may neither answer nor give way.
const hostPatience = 20 * time.Second

func (d *Dir) errSuspended() error {
	return fmt.Errorf("the muster command that holds %s does not answer; "+
		"if Ctrl-Z suspended it, resume it with `fg`, or else end it", d.path)
}

// A Visit is a command's connection to the directory's fleet, as operator. For
// as long as it lasts, it hosts a passing server and lead whenever nobody else does.
type Visit struct {
	*client.Client
	stop func()
}

// Visit connects to the server on the directory, and starts one if there is none.
// ctx bounds only the connecting.
func (d *Dir) Visit(ctx context.Context, log zerolog.Logger) (*Visit, error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	hostCtx, stopHosting := context.WithCancel(context.WithoutCancel(ctx))
	var hosting sync.WaitGroup
	v := &Visit{stop: func() {
		stopHosting()
		hosting.Wait()
	}}
	ready := make(chan struct{}, 1)
	hosting.Go(func() {
		if err := d.hostWhenVacant(hostCtx, log, ready); err != nil {
			if ctx.Err() != nil { // too late to fail the connecting
				log.Error().Err(err).Msg("cannot host the data directory")
			}
			fail(err)
		}
	})
	var err error
	if v.Client, err = d.await(ctx, ready, hostPatience); err != nil {
		v.stop()
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return v, nil
}

// Close disconnects, and leaves the hosting to the next command that needs it.
func (v *Visit) Close() {
	v.Client.Close()
	v.stop()
}

// Running reports whether a lead runs on the directory, or its fleet is on an outside server.
func (d *Dir) Running() bool {
	var f fleet
	return held(d.lock(leadLock)) || d.load(fleetFile, &f) == nil && f.Server != ""
}

func (d *Dir) hostWhenVacant(ctx context.Context, log zerolog.Logger, ready chan<- struct{}) error {
	lock := d.lock(serverLock)
	for ctx.Err() == nil {
		var f fleet
		if err := d.load(fleetFile, &f); err != nil {
			return err
		}
		if f.Server == "" && !held(d.lock(leadLock)) {
			got, err := lock.TryLock()
			if got {
				err = errors.Join(d.hostInPassing(ctx, f, log, ready), lock.Unlock())
			}
			if err != nil {
				return err
			}
		}
		sleep(ctx, vacancyEvery)
	}
	return nil
}

// hostInPassing hosts until ctx ends or a real lead wants the directory.
func (d *Dir) hostInPassing(ctx context.Context, f fleet, log zerolog.Logger, ready chan<- struct{}) error {
	log = log.Level(max(log.GetLevel(), zerolog.ErrorLevel))
	// A port of its own: the fleet's workers and bridges must not find this server.
	h, err := d.startHost(LeadOptions{Listen: "127.0.0.1:0", Log: log})
	if err != nil {
		return err
	}
	defer h.stop()
	h.public = f.Public
	if h.public.Servers == nil {
		h.public = at(DefaultListen)
	}

	o := lead.Options{Passing: true, Log: log, Ready: func() {
		select {
		case ready <- struct{}{}:
		default:
		}
	}}
	if f.Format == 0 { // no lead has run here yet
		f.Config = config.Find("")
	}
	// Looking must work whatever has become of the file.
	if o.Config, err = config.Load(f.Config, config.Options{}); err != nil {
		o.ConfigError = fmt.Errorf("no lead is running, and the configuration cannot be read: %w", err)
		if o.Config, err = config.Load("", config.Options{}); err != nil {
			return err
		}
	}

	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, giveWay := context.WithCancel(ctx)
	defer giveWay()
	watching.Go(func() {
		for ctx.Err() == nil && !held(d.lock(leadLock)) {
			sleep(ctx, vacancyEvery)
		}
		giveWay()
	})
	return h.lead(ctx, o)
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// Await connects, as operator, once a server runs on the directory. It starts none.
func (d *Dir) Await(ctx context.Context) (*client.Client, error) {
	return d.await(ctx, nil, math.MaxInt64)
}

// await connects to whoever hosts the directory, now and after each change of host.
// It gives up only on a host that listens and says nothing for as long as patience.
func (d *Dir) await(ctx context.Context, ready <-chan struct{}, patience time.Duration) (*client.Client, error) {
	creds, err := d.credentials()
	if err != nil {
		return nil, err
	}
	ticker := backoff.NewTicker(backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(pollEvery), backoff.WithMaxInterval(2*vacancyEvery), backoff.WithMaxElapsedTime(0)))
	defer ticker.Stop()
	for silentSince := time.Now(); ; {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-ticker.C:
		case <-ready:
		}
		var f fleet
		if err := d.load(fleetFile, &f); err != nil {
			return nil, err
		}
		if f.Server != "" {
			return client.Connect(f.Server)
		}
		c, err := client.Connect(at(DefaultListen).url(creds.user(local)),
			nats.SetCustomDialer(dialer{d}), nats.IgnoreDiscoveredServers())
		switch {
		case err == nil, errors.Is(err, nats.ErrAuthorization):
			return c, err
		case !errors.Is(err, os.ErrDeadlineExceeded):
			silentSince = time.Now()
		case time.Since(silentSince) > patience:
			return nil, d.errSuspended()
		}
	}
}
