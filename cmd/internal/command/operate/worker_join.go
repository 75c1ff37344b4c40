package operate

import (
	"cmp"
	"context"
	"errors"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v4"
	"github.com/rs/zerolog"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/lead/datadir"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

// awaitFleet connects to the fleet, however long it takes to come up, and settles
// the worker's name from --name and its credential.
func (o *workerOptions) awaitFleet(
	ctx context.Context, dir *datadir.Dir, name string, log zerolog.Logger,
) (*client.Client, string, error) {
	url, err := o.fleet.URL()
	if err != nil {
		return nil, "", err
	}
	var why atomic.Pointer[error]
	slow := time.AfterFunc(2*time.Second, func() {
		event, advice := log.Warn(), "start `muster up` or `muster lead`, or check MUSTER_URL and --data"
		if err := why.Load(); err != nil {
			event, advice = event.Err(*err), "check that the lead runs, and that its --advertise and port can be reached from here"
		}
		event.Msg("waiting for the server: " + advice)
	})
	defer slow.Stop()
	for {
		c, err := connect.Await(ctx, dir, url, func(err error, _ time.Duration) { why.Store(&err) })
		if err != nil {
			return nil, "", err
		}
		id := c.Identity()
		name, err = workerName(name, id)
		if err == nil && id.Role != messages.RoleJoin {
			return c, name, nil
		}
		if err == nil { // trade the join credential, and connect again with the worker's own
			url, err = enrol(ctx, c, dir, name)
			name = messages.EnrolledName(id.Name, name)
		}
		c.Close()
		if err != nil {
			return nil, "", err
		}
	}
}

// workerName settles a worker's name from --name and its credential.
func workerName(flag string, id messages.Identity) (string, error) {
	switch {
	case id.Role == messages.RoleWorker && cmp.Or(flag, id.Name) != id.Name:
		return "", cli.Usagef("the URL is that of worker %s, not %s; "+
			"drop --name, or get a URL from `muster creds worker %[2]s`", id.Name, flag)
	case id.Role == messages.RoleWorker:
		return id.Name, nil
	case id.Role != messages.RoleOperator && id.Role != messages.RoleJoin:
		return "", cli.Usagef("the URL is that of %s %s; get one from `muster creds worker NAME`", id.Role, id.Name)
	case flag != "":
		return flag, nil
	}
	host, err := os.Hostname()
	name, _, _ := strings.Cut(host, ".")
	if err = cmp.Or(err, messages.CheckName(name)); err != nil {
		return "", cli.Usagef("name the worker with --name: %w", err)
	}
	return name, nil
}

// enrol trades a join credential for the URL of a worker of that name. It waits
// for a lead without end, and for a name as long as a dead worker can keep one.
func enrol(ctx context.Context, join *client.Client, dir *datadir.Dir, name string) (string, error) {
	key, err := dir.EnrolmentKey()
	if err != nil {
		return "", err
	}
	var taken time.Time
	return backoff.RetryWithData(func() (string, error) {
		url, err := join.Enrol(ctx, messages.Enrolment{Name: name, Key: key})
		if !errors.Is(err, messages.ErrNameTaken) {
			taken = time.Time{}
		} else if taken.IsZero() {
			taken = time.Now()
		}
		if err == nil || client.Temporary(err) || time.Since(taken) < messages.LostAfter+messages.HeartbeatEvery {
			return url, err
		}
		return "", backoff.Permanent(err)
	}, connect.UntilUp(ctx))
}
