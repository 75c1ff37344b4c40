package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v4"
)

// A peer is a job queue and the server that makes it durable.
type peer struct {
	consumers int // that share the slots
	open      func(ctx context.Context, url string) (queue, error)
	server    func(ctx context.Context, dir, port, password string) (server, error)
}

var peers = map[string]peer{
	"River": {riverConsumers, newRiver, postgres},
	"Asynq": {asynqConsumers, newAsynq, redisWithFsync},
}

type server struct {
	run   *exec.Cmd
	ready func() error
	url   string
}

// serve starts a fresh server, and this command again to time it: consumers end only with their process.
func (p peer) serve(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "muster-peer-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	if err := listener.Close(); err != nil {
		return err
	}

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	s, err := p.server(ctx, dir, port, rand.Text())
	if err != nil {
		return err
	}
	s.run.Cancel = func() error { return s.run.Process.Signal(os.Interrupt) }
	if err := s.run.Start(); err != nil {
		return err
	}
	defer func() {
		stop()
		_ = s.run.Wait() // it reports the interrupt
	}()
	tries := backoff.WithMaxRetries(backoff.NewConstantBackOff(100*time.Millisecond), 200)
	if err := backoff.Retry(s.ready, backoff.WithContext(tries, ctx)); err != nil {
		return fmt.Errorf("the server did not start: %w", err)
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	measure := exec.CommandContext(ctx, self, os.Args[1:]...)
	measure.Env = append(os.Environ(), urlVariable+"="+s.url)
	measure.Stdout, measure.Stderr = os.Stdout, os.Stderr
	return measure.Run()
}

// postgres has its defaults: fsync and synchronous commit.
func postgres(ctx context.Context, dir, port, password string) (server, error) {
	passwordFile, data := filepath.Join(dir, "password"), filepath.Join(dir, "data")
	if err := os.WriteFile(passwordFile, []byte(password), 0o600); err != nil {
		return server{}, err
	}
	attr, err := unprivileged(dir, passwordFile)
	if err != nil {
		return server{}, err
	}
	command := func(program string, args ...string) *exec.Cmd {
		// Debian keeps these off the PATH.
		if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + program); len(found) > 0 {
			program = found[len(found)-1]
		}
		cmd := exec.CommandContext(ctx, program, args...)
		cmd.Dir, cmd.SysProcAttr = dir, attr
		return cmd
	}
	initdb := command("initdb", "-D", data, "-U", "bench", "-A", "scram-sha-256", "--pwfile", passwordFile, "-E",
		"UTF8", "--no-locale")
	if out, err := initdb.CombinedOutput(); err != nil {
		return server{}, fmt.Errorf("initdb: %w\n%s", err, out)
	}
	return server{
		run:   command("postgres", "-D", data, "-h", "127.0.0.1", "-p", port, "-k", ""),
		ready: func() error { return command("pg_isready", "-h", "127.0.0.1", "-p", port, "-U", "bench").Run() },
		url:   "postgres://bench:" + password + "@127.0.0.1:" + port + "/postgres?sslmode=disable",
	}, nil
}

// unprivileged hands the paths to nobody if this is root, as whom PostgreSQL refuses to run.
func unprivileged(paths ...string) (*syscall.SysProcAttr, error) {
	if os.Geteuid() != 0 {
		return &syscall.SysProcAttr{}, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	uid, _ := strconv.Atoi(nobody.Uid)
	gid, _ := strconv.Atoi(nobody.Gid)
	for _, path := range paths {
		if err := os.Chown(path, uid, gid); err != nil {
			return nil, err
		}
	}
	return &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}, nil
}

func redisWithFsync(ctx context.Context, dir, port, password string) (server, error) {
	return server{
		run: exec.CommandContext(ctx, "redis-server", "--bind", "127.0.0.1", "--port", port, "--dir", dir,
			"--requirepass", password, "--appendonly", "yes", "--appendfsync", "always", "--save", ""),
		ready: func() error { return exec.CommandContext(ctx, "redis-cli", "-p", port, "ping").Run() },
		url:   "redis://:" + password + "@127.0.0.1:" + port,
	}, nil
}
