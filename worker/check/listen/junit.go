package listen

import (
	"bufio"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"github.com/muster/muster/worker/check/results"
)

// Bounds on the parts of a JUnit XML file, each of which the decoder holds whole.
const (
	maxTag   = 2 << 20
	maxText  = 16 << 20
	maxDepth = 64
)

// readJUnit adds the tests of a JUnit XML file to a run.
func readJUnit(h *harvest, r io.Reader, run *results.Run) error {
	// Runners write UTF-16 with its mark, and pass on what their tests print, whatever its bytes.
	r = transform.NewReader(r, transform.Chain(unicode.BOMOverride(transform.Nop), runes.ReplaceIllFormed()))
	source := &tokenSource{Reader: bufio.NewReaderSize(r, 64<<10)}
	decoder := xml.NewDecoder(source)
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	p := junitParser{harvest: h, run: run}
	for {
		source.size, source.limit = 0, 0
		token, err := decoder.RawToken()
		switch {
		case errors.Is(err, io.EOF) && p.seen && len(p.open) == 0:
			return nil
		case errors.Is(err, io.EOF):
			return errors.New("it is not a whole JUnit XML file")
		case err != nil:
			return fmt.Errorf("it is malformed: %w", err)
		}
		switch t := token.(type) {
		case xml.StartElement:
			err = p.start(t)
		case xml.EndElement:
			err = p.end(t.Name.Local)
		case xml.CharData:
			if p.test != nil && len(p.open) > p.depth && len(t) > 1 {
				p.output.add(shorten(string(t)))
			}
		}
		if err != nil {
			return err
		}
	}
}

type junitParser struct {
	harvest *harvest
	run     *results.Run
	seen    bool     // the outermost element
	open    []string // elements
	suites  []string // the names of those that are suites

	test   *results.Test
	depth  int // of its element
	output printout
}

func attribute(e xml.StartElement, name string) string {
	for _, a := range e.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

func (p *junitParser) start(e xml.StartElement) error {
	kind := e.Name.Local
	if len(p.open) == 0 && kind != "testsuites" && kind != "testsuite" || len(p.open) == maxDepth {
		return errors.New("it is not a JUnit XML file")
	}
	p.seen, p.open = true, append(p.open, kind)
	failure := kind == "failure" || kind == "error"
	switch {
	case kind == "testsuite":
		p.suites = append(p.suites, attribute(e, "name"))
	case kind == "testcase" && p.test == nil:
		p.test, p.depth, p.output = p.newTest(e), len(p.open), p.output[:0]
	case failure && p.test == nil:
		p.run.Trouble = cmp.Or(p.run.Trouble, "a suite failed outside its tests")
	case failure:
		p.test.Result = results.Failed
		p.output.add(shorten(attribute(e, "message")))
	case kind == "skipped" && p.test != nil && p.test.Result != results.Failed:
		p.test.Result = results.Skipped
	}
	return nil
}

func (p *junitParser) newTest(e xml.StartElement) *results.Test {
	name, class := attribute(e, "name"), attribute(e, "classname")
	t := &results.Test{Name: name, Title: name, Result: results.Passed}
	if i := strings.IndexAny(name, "(["); i > 0 && !strings.Contains(name[:i], " ") {
		t.Title = name[:i]
	}
	if class != "" && class != name {
		t.Name = class + "." + name
	} else if len(p.suites) > 0 {
		t.Suite = p.suites[len(p.suites)-1]
	}
	if status := attribute(e, "status"); status == "notrun" || status == "disabled" || status == "skipped" {
		t.Result = results.Skipped
	}
	return t
}

func (p *junitParser) end(kind string) error {
	if len(p.open) == 0 || p.open[len(p.open)-1] != kind {
		return fmt.Errorf("it is malformed: </%.40s> closes nothing", kind)
	}
	p.open = p.open[:len(p.open)-1]
	if kind == "testsuite" {
		p.suites = p.suites[:len(p.suites)-1]
	}
	if p.test == nil || len(p.open) >= p.depth {
		return nil
	}
	t := *p.test
	p.test = nil
	if t.Result == results.Failed {
		t.Output = string(p.output)
	}
	return p.harvest.keep(p.run, t)
}

// A tokenSource bounds each token. It also blanks control characters, which XML forbids and runners write.
type tokenSource struct {
	*bufio.Reader
	size, limit int // of the token; its limit is known from its first two bytes
	last        byte
}

func (s *tokenSource) ReadByte() (byte, error) {
	b, err := s.Reader.ReadByte()
	if s.size++; s.limit == 0 && b != '<' {
		s.limit = maxText
		if s.last == '<' && b != '!' {
			s.limit = maxTag
		}
	}
	if s.last = b; s.size > max(s.limit, 2) {
		return 0, errors.New("a part of it is too large")
	}
	if b < ' ' && b != '\n' && b != '\t' && b != '\r' {
		b = ' '
	}
	return b, err
}
