package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	nats "github.com/nats-io/nats-server/v2/server"
	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/muster/muster/lead/config"
	"github.com/muster/muster/lead/datadir"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
	"github.com/muster/muster/worker"
)

const (
	workers = 4
	slots   = 25
)

// A fleet is a server and a lead with the shipped defaults, and the workers'
// credentials. Everyone but the lead connects over TCP.
type fleet struct {
	dir        *datadir.Dir
	nodes      []*nats.Server // none: the server is the embedded one
	url        string         // the operator's
	operator   *client.Client
	workerURLs []string
	workers    errgroup.Group
	// ordered, if set, sees the orders of each worker as they reach it.
	ordered func(*messages.Orders)
}

// withFleet calls use with a new fleet, whose data is in a folder under o.Dir until it returns.
func withFleet(ctx context.Context, o Options, use func(context.Context, *fleet) error) error {
	if err := os.MkdirAll(cmp.Or(o.Dir, os.TempDir()), 0o700); err != nil {
		return err
	}
	path, err := os.MkdirTemp(o.Dir, "muster-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(path)
	f := &fleet{}
	if f.dir, err = datadir.Open(path); err != nil {
		return err
	}
	defaults, err := config.Load("", config.Options{})
	if err != nil {
		return err
	}
	listen := "127.0.0.1:0"
	if o.Cluster {
		defer f.stopCluster()
		if err := f.startCluster(ctx, path); err != nil {
			return err
		}
		listen = ""
	}

	// The lead outlives the workers, so that they can leave.
	leadCtx, stopLead := context.WithCancel(context.WithoutCancel(ctx))
	defer stopLead()
	ready, ended := make(chan string, 1), make(chan error, 1)
	go func() {
		ended <- f.dir.Lead(leadCtx, datadir.LeadOptions{
			Config: defaults, Listen: listen, Log: zerolog.Nop(), Ready: func(url, _ string) { ready <- url },
		})
	}()
	select {
	case f.url = <-ready:
	case err := <-ended:
		return err
	}

	ctx, stopWorkers := context.WithCancel(ctx)
	if err = f.connect(ctx); err == nil {
		err = use(ctx, f)
		f.operator.Close()
	}
	stopWorkers()
	err = errors.Join(err, f.workers.Wait())
	stopLead()
	return errors.Join(err, <-ended)
}

func (f *fleet) connect(ctx context.Context) (err error) {
	if f.operator, err = client.Connect(f.url); err != nil || f.nodes != nil {
		return err
	}
	err = f.issue(func(id messages.Identity) (string, error) {
		effect, err := f.operator.Do(ctx, messages.Command{Verb: messages.Issue, Identity: &id})
		return effect.URL, err
	})
	if err != nil {
		f.operator.Close()
	}
	return err
}

// issue gets each worker a credential.
func (f *fleet) issue(credential func(messages.Identity) (string, error)) error {
	for i := range workers {
		url, err := credential(messages.Identity{Role: messages.RoleWorker, Name: fmt.Sprintf("w%d", i+1)})
		if err != nil {
			return err
		}
		f.workerURLs = append(f.workerURLs, url)
	}
	return nil
}

// startWorkers starts workers that run until ctx ends.
func (f *fleet) startWorkers(ctx context.Context) error {
	for _, url := range f.workerURLs {
		c, err := client.Connect(url)
		if err != nil {
			return err
		}
		w, err := f.newWorker(c)
		if err != nil {
			c.Close()
			return err
		}
		f.workers.Go(func() error {
			defer c.Close()
			return w.Run(ctx)
		})
	}
	return nil
}

func (f *fleet) newWorker(c *client.Client) (*worker.Worker, error) {
	name := c.Identity().Name
	if f.ordered != nil {
		// This ends with the connection. The worker subscribes later, and takes over the reconnections.
		if _, err := c.Orders(name, f.ordered, func() {}); err != nil {
			return nil, err
		}
	}
	return worker.New(c, worker.Options{
		Name: name, Dir: f.dir.WorkerDir(name), Slots: slots, Unconfined: true, Log: zerolog.Nop(),
	})
}
