package wall

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"sync"
)

// readingFrom is a connection of which a reader has taken the first bytes.
type readingFrom struct {
	net.Conn
	reader io.Reader
}

func (c readingFrom) Read(p []byte) (int, error) { return c.reader.Read(p) }

// join copies each connection to the other until both have ended, or ctx has.
func join(ctx context.Context, a, b net.Conn) {
	closeBoth := func() { _, _ = a.Close(), b.Close() }
	defer closeBoth()
	defer context.AfterFunc(ctx, closeBoth)()
	var copying sync.WaitGroup
	for _, ends := range [][2]net.Conn{{a, b}, {b, a}} {
		copying.Go(func() {
			if _, err := io.Copy(ends[0], ends[1]); err != nil || closeWrite(ends[0]) != nil {
				closeBoth()
			}
		})
	}
	copying.Wait()
}

// closeWrite tells the other end that nothing more comes, and lets it answer.
func closeWrite(conn net.Conn) error {
	switch conn := conn.(type) {
	case readingFrom:
		return closeWrite(conn.Conn)
	case interface{ CloseWrite() error }:
		return conn.CloseWrite()
	}
	return errors.ErrUnsupported
}

// mute is a connection that sends nothing.
type mute struct{ net.Conn }

func (mute) Write(p []byte) (int, error) { return len(p), nil }

// serverName reads the start of a TLS handshake, and returns the name that the
// client asks for, or "". The connection that it returns gives those bytes again.
func serverName(conn net.Conn) (name string, again net.Conn) {
	var read bytes.Buffer
	config := &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		name = hello.ServerName
		return nil, io.EOF
	}}
	_ = tls.Server(mute{readingFrom{conn, io.TeeReader(conn, &read)}}, config).Handshake() // which is meant to fail
	return name, readingFrom{conn, io.MultiReader(&read, conn)}
}
