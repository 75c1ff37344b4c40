package main

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
)

const (
	// The least that River allows: faster here than its own benchmark's 2 ms and 20 ms.
	riverCooldown  = time.Millisecond
	riverPoll      = time.Millisecond
	riverConsumers = 1
	riverPool      = 50
)

type riverArgs struct {
	Payload string `json:"payload"`
}

func (riverArgs) Kind() string { return "noop" }

type riverQueue struct {
	pool   *pgxpool.Pool
	config river.Config
	client *river.Client[pgx.Tx] // inserts only
}

func newRiver(ctx context.Context, url string) (queue, error) {
	pc, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	pc.MinConns, pc.MaxConns = riverPool, riverPool
	pool, err := pgxpool.NewWithConfig(ctx, pc)
	if err != nil {
		return nil, err
	}
	migrator, err := rivermigrate.New(riverpgxv5.New(pool), nil)
	if err != nil {
		return nil, err
	}
	if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return nil, err
	}
	q := &riverQueue{pool: pool, config: river.Config{
		FetchCooldown:     riverCooldown, // also limits how often an insert sends NOTIFY
		FetchPollInterval: riverPoll,
		Logger:            slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn})),
	}}
	q.client, err = river.NewClient(riverpgxv5.New(pool), &q.config)
	return q, err
}

func (q *riverQueue) Submit(ctx context.Context) error {
	_, err := q.client.Insert(ctx, riverArgs{payload}, nil)
	return err
}

// Fill ends with single inserts, which leave the pool's connections as warm as a stream does.
func (q *riverQueue) Fill(ctx context.Context, tasks int) error {
	single := min(tasks, 1000)
	_, err := q.client.InsertManyFast(ctx,
		slices.Repeat([]river.InsertManyParams{{Args: riverArgs{payload}}}, tasks-single))
	if err != nil {
		return err
	}
	return flood(ctx, q, single)
}

func (q *riverQueue) Start(ctx context.Context, slots int, handle func()) error {
	config := q.config
	config.Queues = map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: slots}}
	config.Workers = river.NewWorkers()
	river.AddWorker(config.Workers, river.WorkFunc(func(context.Context, *river.Job[riverArgs]) error {
		handle()
		return nil
	}))
	client, err := river.NewClient(riverpgxv5.New(q.pool), &config)
	if err != nil {
		return err
	}
	return client.Start(context.WithoutCancel(ctx)) // runs until the process exits
}

func (q *riverQueue) Completed(ctx context.Context) (n int, err error) {
	err = q.pool.QueryRow(ctx, `SELECT count(*) FROM river_job WHERE state = 'completed'`).Scan(&n)
	return n, err
}
