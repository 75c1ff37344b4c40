// Package mask keeps the secrets that a worker knows out of what it passes on.
package mask

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Mask stands where a secret was.
const Mask = "***"

// minLength is that of the shortest secret. Shorter values turn up in ordinary text.
const minLength = 8

// placeholders are the passwords of throwaway databases, and ordinary words too.
var placeholders = []string{"password", "postgres", "changeme"}

// Secrets is a list of values to hide. Its methods do not change it, and the
// empty list hides nothing.
type Secrets [][]byte

// With returns s with further values, each also as JSON and URLs spell it.
func (s Secrets) With(values ...string) Secrets {
	s = slices.Clone(s)
	for _, value := range values {
		if value = strings.TrimSpace(value); len(value) < minLength || slices.Contains(placeholders, value) {
			continue
		}
		var quoted strings.Builder
		encoder := json.NewEncoder(&quoted)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(value) // a string always encodes
		for _, form := range []string{value, quoted.String()[1 : quoted.Len()-len("\"\n")], url.QueryEscape(value)} {
			if !s.has([]byte(form)) {
				s = append(s, []byte(form))
			}
		}
	}
	return s
}

// Without returns s less some of its values.
func (s Secrets) Without(public Secrets) Secrets {
	return slices.DeleteFunc(slices.Clone(s), public.has)
}

// WithBase64 returns s with its values as they show within any text in base64, such as a user's name and password.
func (s Secrets) WithBase64() Secrets {
	all := slices.Clone(s)
	for _, secret := range s {
		for skipped := range 3 {
			whole := secret[skipped:][:(len(secret)-skipped)/3*3] // the groups that depend on nothing around it
			all = append(all, base64.StdEncoding.AppendEncode(nil, whole))
		}
	}
	return all
}

func (s Secrets) has(secret []byte) bool {
	return slices.ContainsFunc(s, func(known []byte) bool { return bytes.Equal(known, secret) })
}

// WithEnv returns s with the credentials in env: the passwords in URLs, and the
// values of the variables that are named, or whose names say that they are one.
// A variable that names a kind or a place holds none.
func (s Secrets) WithEnv(env []string, names ...string) Secrets {
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		u, err := url.Parse(value)
		isURL := err == nil && u.Host != ""
		isPath := filepath.IsAbs(value) && exists(value)
		s = s.WithURL(value)
		listed := !isURL && slices.Contains(names, name) && !describes(words(name)) && !isPlainWord(value)
		if !isPath && (listed || namesCredential(name)) {
			s = s.With(value)
		}
	}
	return s
}

// WithURL returns s with the password in an address, if it has one.
func (s Secrets) WithURL(address string) Secrets {
	if u, err := url.Parse(address); err == nil {
		if password, ok := u.User.Password(); ok {
			return s.With(password)
		}
	}
	return s
}

// Hide returns text with a Mask for each secret.
func (s Secrets) Hide(text string) string {
	if len(s) == 0 {
		return text
	}
	var out strings.Builder
	w := s.Writer(&out)
	_, _ = w.Write([]byte(text)) // a Builder never fails
	_ = w.Flush()
	return out.String()
}

// HideIn puts a Mask for each secret in the texts.
func (s Secrets) HideIn(texts ...*string) {
	for _, text := range texts {
		*text = s.Hide(*text)
	}
}

// Writer returns a writer that hides the secrets in what it passes to out.
func (s Secrets) Writer(out io.Writer) *Writer {
	return &Writer{out: out, secrets: s, found: make([]bool, len(s))}
}

// A Writer holds back an end that may be the start of a secret, until the next
// write or Flush. It is not safe for concurrent use.
type Writer struct {
	out     io.Writer
	secrets Secrets
	found   []bool
	held    []byte
	masked  int // how much of held the last Mask stands for
}

// Learn has the writer hide further secrets from now on.
func (w *Writer) Learn(secrets Secrets) {
	for _, secret := range secrets {
		if !w.secrets.has(secret) {
			w.secrets, w.found = append(slices.Clip(w.secrets), secret), append(w.found, false)
		}
	}
}

// Forget has the writer show some of its secrets from now on.
func (w *Writer) Forget(public Secrets) {
	w.secrets = w.secrets.Without(public)
	w.found = make([]bool, len(w.secrets))
}

// Secrets returns those that the writer hides.
func (w *Writer) Secrets() Secrets { return w.secrets }

func (w *Writer) Write(p []byte) (int, error) {
	if len(w.secrets) == 0 && len(w.held) == 0 {
		return w.out.Write(p)
	}
	w.held = append(w.held, p...)
	return len(p), w.release(w.undecided())
}

// Flush passes on what was held back.
func (w *Writer) Flush() error { return w.release(len(w.held)) }

// undecided returns where the longest end starts that a further write could make a secret.
func (w *Writer) undecided() int {
	from := len(w.held)
	for _, secret := range w.secrets {
		for i := max(0, len(w.held)-len(secret)+1); i < from; i++ {
			if w.held[i] == secret[0] && bytes.HasPrefix(secret, w.held[i:]) {
				from = i
			}
		}
	}
	return from
}

// release passes on the first n bytes. Secrets that overlap share one Mask.
func (w *Writer) release(n int) error {
	var spans [][2]int
	for i, secret := range w.secrets {
		for at := 0; ; at++ {
			skipped := bytes.Index(w.held[at:], secret)
			if at += skipped; skipped < 0 || at >= n {
				break
			}
			w.found[i], spans = true, append(spans, [2]int{at, at + len(secret)})
		}
	}
	slices.SortFunc(spans, func(a, b [2]int) int { return a[0] - b[0] })
	var text []byte
	done := w.masked
	for _, span := range spans {
		if span[0] >= done {
			text = append(append(text, w.held[done:span[0]]...), Mask...)
		}
		done = max(done, span[1])
	}
	text = append(text, w.held[min(done, n):n]...)
	w.held, w.masked = append(w.held[:0], w.held[n:]...), max(0, done-n)
	if len(text) == 0 {
		return nil
	}
	_, err := w.out.Write(text)
	return err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
