package server

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"
	nats "github.com/nats-io/nats-server/v2/server"
	natsclient "github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"

	"github.com/muster/muster/messages"
)

const (
	// roomToStart is for what JetStream rewrites as it recovers its streams.
	roomToStart = 256 << 10
	// roomToResume holds the largest message too, so that it cannot stop the server again.
	roomToResume = 2 * maxPayload
)

// probe reports whether size bytes can be written in dir. Unlike the file
// system's own count, that takes in quotas, inodes and read-only mounts.
func probe(dir string, size int) error {
	path := filepath.Join(dir, "probe")
	defer os.Remove(path)
	if err := os.WriteFile(path, make([]byte, size), 0o600); err != nil {
		return fmt.Errorf("the lead's disk takes no writes (%w); free some space there", errors.Unwrap(err))
	}
	return nil
}

// guard carries the server through a full disk. After a failed write, JetStream
// leaves that and every later one unanswered until it is restarted. So the server
// starts again without JetStream, refuses each request with the cause, and
// returns to its streams once there is room.
func (s *Server) guard(ctx context.Context, dir string, log zerolog.Logger) {
	for {
		var cause error
		select {
		case <-ctx.Done():
			return
		case line := <-s.stuck:
			cause = errors.New(line)
		}
		log.Error().Err(cause).Str("dir", dir).Msg("cannot write to the disk; nothing is accepted until there is room")
		refusing := false
		err := backoff.Retry(func() error {
			err := probe(dir, roomToResume)
			if err == nil {
				refusing = false
				err = s.restart(nil)
			}
			if err != nil && !refusing {
				refusing = s.restart(newRefusal(err)) == nil
			}
			return err
		}, backoff.WithContext(backoff.NewExponentialBackOff(
			backoff.WithInitialInterval(100*time.Millisecond), backoff.WithMaxInterval(time.Second),
			backoff.WithMaxElapsedTime(0),
		), ctx))
		if err == nil {
			log.Info().Str("dir", dir).Msg("the disk takes writes again")
		}
	}
}

func (s *Server) restart(r *refusal) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stop()
	select {
	case <-s.stuck: // it is from the server that has just ended
	default:
	}
	s.refusal = r
	return s.start()
}

// A refusal stands in for JetStream and the lead.
type refusal struct {
	cause error
	user  User
	close func()
}

func newRefusal(cause error) *refusal {
	id := messages.Identity{Role: messages.RoleOperator, Name: rand.Text()}
	return &refusal{cause, User{id, rand.Text()}, func() {}}
}

func (r *refusal) serve(ns *nats.Server) error {
	login := natsclient.UserInfo(r.user.User(), r.user.Password)
	nc, err := natsclient.Connect("", natsclient.InProcessServer(ns), login, natsclient.NoReconnect())
	if err != nil {
		return err
	}
	r.close = nc.Close
	asJetStream := messages.Encode(object{"error": jetstream.APIError{
		Code: 503, ErrorCode: jetstream.ErrorCode(nats.JSInsufficientResourcesErr), Description: r.cause.Error(),
	}})
	refuse := func(msg *natsclient.Msg) {
		answer := &natsclient.Msg{Data: asJetStream}
		if strings.HasPrefix(msg.Subject, "muster.") && !strings.HasPrefix(msg.Subject, messages.SubjectSubmit.Of("")) {
			answer.Header = natsclient.Header{messages.HeaderError: {string(messages.ErrUnavailable)}}
			answer.Data = []byte(r.cause.Error())
		}
		_ = msg.RespondMsg(answer) // fails if it was no request
	}
	for _, subject := range []string{"muster.*.*", "$JS.API.>"} {
		if _, err := nc.Subscribe(subject, refuse); err != nil {
			return err
		}
	}
	return nc.Flush()
}
