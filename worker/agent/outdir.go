package agent

import (
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/muster/muster/messages"
)

// maxValue bounds a file that holds one number or name.
const maxValue = 256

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

// changelog is whole or absent, since half an entry would be published.
func (o outDir) changelog() string {
	text := strings.ToValidUTF8(o.read("changelog.md", 2*messages.MaxChangelog), "\uFFFD")
	if len(text) > messages.MaxChangelog {
		o.ignore("changelog.md", fmt.Sprintf("it has more than %d bytes", messages.MaxChangelog))
		return ""
	}
	return text
}

// read returns the text at the start of a plain file, trimmed.
func (o outDir) read(name string, limit int64) string {
	info, err := o.root.Lstat(name)
	if err != nil {
		return ""
	}
	if !info.Mode().IsRegular() {
		o.ignore(name, "it is not a plain file")
		return ""
	}
	f, err := o.root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		o.ignore(name, err)
		return ""
	}
	defer func() { _ = f.Close() }()
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(f, unicode.BOMOverride(transform.Nop)), limit))
	if err != nil {
		o.ignore(name, err)
		return ""
	}
	return strings.TrimSpace(string(text))
}

func (o outDir) ignore(name string, why any) {
	_, _ = fmt.Fprintf(o.log, "muster: ignored $MUSTER_OUT/%s: %v\n", name, why)
}
