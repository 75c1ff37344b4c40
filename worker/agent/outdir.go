package agent

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/muster/muster/messages"
)

const (
	// maxValue bounds a file that holds one number or name.
	maxValue    = 256
	maxQuestion = 16 << 10
)

// An outDir is $MUSTER_OUT. It is opened before the agent starts, so that the
// agent cannot put a link in its place. A file that cannot be used is left out,
// with a line in the log.
type outDir struct {
	root *os.Root
	log  io.Writer
}

func openOutDir(dir string, log io.Writer) (outDir, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return outDir{}, fmt.Errorf("open $MUSTER_OUT: %w", err)
	}
	return outDir{root, log}, nil
}

func (o outDir) close() { _ = o.root.Close() }

func (o outDir) answer() string { return o.read("answer", 2*messages.MaxAnswer) }

func (o outDir) cost() *float64 {
	text := o.read("cost_usd", maxValue)
	if text == "" {
		return nil
	}
	usd, err := strconv.ParseFloat(strings.TrimPrefix(text, "$"), 64)
	if err != nil || usd < 0 || math.IsNaN(usd) || math.IsInf(usd, 0) {
		o.ignore("cost_usd", fmt.Sprintf("%q is not an amount such as 0.41", text))
		return nil
	}
	return &usd
}

func (o outDir) delegate() string {
	name := o.read("delegate", maxValue)
	if err := messages.CheckName(name); name != "" && err != nil {
		o.ignore("delegate", err)
		return ""
	}
	return name
}

// draft returns a text that is to be published. It is whole or absent.
func (o outDir) draft(name string, limit int) string {
	text := strings.ToValidUTF8(o.read(name, 2*int64(limit)), "\uFFFD")
	if len(text) > limit {
		o.ignore(name, fmt.Sprintf("it has more than %d bytes", limit))
		return ""
	}
	return text
}

func (o outDir) question() string { return o.read("question", 2*maxQuestion) }

// findings returns the list, or what is wrong with it. Without the file there is neither.
func (o outDir) findings() (findings []Finding, wrong string) {
	text, err := o.text("findings.json", maxFindingsFile+1)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, ""
	case len(text) > maxFindingsFile:
		err = fmt.Errorf("it has more than %d bytes", maxFindingsFile)
	case err == nil:
		findings, err = parseFindings(strings.TrimSpace(text))
	}
	if err != nil {
		o.ignore("findings.json", err)
		return nil, "$MUSTER_OUT/findings.json cannot be used: " + err.Error()
	}
	return findings, ""
}

// read returns the text at the start of a file, trimmed, or "" if it cannot be used.
func (o outDir) read(name string, limit int64) string {
	text, err := o.text(name, limit)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		o.ignore(name, err)
	}
	return strings.TrimSpace(text)
}

// text returns the start of a plain file.
func (o outDir) text(name string, limit int64) (string, error) {
	info, err := o.root.Lstat(name)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() {
		return "", errors.New("it is not a plain file")
	}
	f, err := o.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), limit))
	if err != nil {
		return "", err
	}
	return string(text), nil
}

func (o outDir) ignore(name string, why any) {
	_, _ = fmt.Fprintf(o.log, "muster: ignored $MUSTER_OUT/%s: %v\n", name, why)
}
