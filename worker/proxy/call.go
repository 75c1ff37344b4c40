package proxy

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/muster/muster/worker/mask"
)

// maxError bounds what is read, and passed on, of an error.
const maxError = 64 << 10

// A call follows one request's answer on its way to the run.
type call struct {
	*service
	receipt receipt
	meter   *meter // of a good answer
}

// inspect sees an answer before the run does. No part of it may hold a key.
func (c *call) inspect(answer *http.Response) error {
	if coding := answer.Header.Get("Content-Encoding"); coding != "" && coding != "identity" {
		return errors.New("its answer is compressed in a way that was not asked for")
	}
	for _, values := range answer.Header {
		for i, value := range values {
			values[i] = c.secrets.Hide(value)
		}
	}
	for _, name := range []string{"Content-Length", "Location", "Set-Cookie"} {
		answer.Header.Del(name)
	}
	answer.ContentLength = -1
	b := &body{answer: answer, source: answer.Body, watcher: io.Discard}
	b.mask, answer.Body = c.secrets.Writer(&b.ready), b

	if answer.StatusCode/100 == 2 {
		c.meter = newMeter(c.api, strings.Contains(answer.Header.Get("Content-Type"), "text/event-stream"))
		b.watcher = c
		return nil
	}
	text, _ := io.ReadAll(io.LimitReader(b, maxError)) // The status says enough without it.
	b.ready, b.err = *bytes.NewBuffer(text), io.EOF
	c.receipt.retryAt, c.receipt.refusal = c.api.judge(answer.StatusCode, answer.Header, text, time.Now())
	if answer.StatusCode < http.StatusBadRequest {
		answer.StatusCode = http.StatusBadGateway
	}
	return nil
}

// Write takes in a good answer as it passes.
func (c *call) Write(p []byte) (int, error) {
	c.ledger.touch()
	return c.meter.Write(p)
}

// fail tells the run that there is no answer.
func (c *call) fail(w http.ResponseWriter, r *http.Request, err error) {
	c.receipt.billed = r.Context().Err() != nil // The run hung up, and the service may work on.
	refuse(w, http.StatusBadGateway, c.secrets.Hide(fmt.Sprintf("502 from the call to %s: %v", c.api.Name, err)))
}

func (c *call) close() receipt {
	m := c.meter
	if m == nil {
		return c.receipt
	}
	m.flush()
	r := receipt{billed: true, answered: true, model: m.model, used: m.used, final: m.final, said: m.said}
	if m.failure != nil {
		// OpenAI reports even a spent quota within a stream.
		r.retryAt, r.refusal = c.api.judge(http.StatusOK, nil, []byte(c.secrets.Hide(string(m.failure))), time.Now())
		r.answered, r.billed, r.final = false, m.used != Usage{}, true
	}
	return r
}

// A body is an answer with the keys masked. Its watcher sees it as it came.
type body struct {
	answer  *http.Response
	source  io.ReadCloser
	watcher io.Writer
	mask    *mask.Writer // writes to ready
	ready   bytes.Buffer
	err     error // of the source
}

func (b *body) Read(p []byte) (int, error) {
	for b.ready.Len() == 0 {
		if b.err != nil {
			return 0, b.err
		}
		var n int
		n, b.err = b.source.Read(p)
		// None of these writes can fail.
		_, _ = b.watcher.Write(p[:n])
		if _, _ = b.mask.Write(p[:n]); errors.Is(b.err, io.EOF) {
			_ = b.mask.Flush()
		}
	}
	return b.ready.Read(p)
}

// Close also drops the trailers, which come after the headers were checked.
func (b *body) Close() error {
	defer func() { b.answer.Trailer = nil }()
	return b.source.Close()
}
