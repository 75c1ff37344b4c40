package connect

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/muster/muster/lead/datadir"
	"github.com/muster/muster/messages/client"
)

// Await connects to the URL or, with none, to the server on the data directory.
// It tells failed, if given, why each try at the URL did not work.
func Await(ctx context.Context, dir *datadir.Dir, url string, failed backoff.Notify) (*client.Client, error) {
	if url == "" {
		return dir.Await(ctx)
	}
	return backoff.RetryNotifyWithData(func() (*client.Client, error) {
		c, err := client.Connect(url)
		if err != nil && !unreachable(err) {
			return nil, backoff.Permanent(AdviseConnect(err))
		}
		return c, err
	}, UntilUp(ctx), failed)
}

// UntilUp paces the tries of something that waits for the fleet without end.
func UntilUp(ctx context.Context) backoff.BackOff {
	return backoff.WithContext(backoff.NewExponentialBackOff(
		backoff.WithInitialInterval(50*time.Millisecond),
		backoff.WithMaxInterval(2*time.Second),
		backoff.WithMaxElapsedTime(0),
	), ctx)
}
