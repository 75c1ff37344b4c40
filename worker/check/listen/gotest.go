package listen

import (
	"bytes"
	"cmp"
	"io"
	"strings"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/check/results"
)

// goTest is heard by a wrapper that adds -v, keeps the output, and prints what go test would have without it.
type goTest struct{ deaf }

func (goTest) prepare(k *kit) error { return k.wrap("go.sh", "go") }

func (goTest) collect(h *harvest) error {
	return h.records("go", func(r io.Reader) error {
		p := goParser{harvest: h, run: results.Run{Unfinished: true}, packages: map[string]*goPackage{}}
		err := eachLine(r, p.line)
		h.add("go test", p.run)
		return err
	})
}

// failFastMark is the wrapper's note of -failfast.
const failFastMark = "muster: failfast"

type goParser struct {
	harvest  *harvest
	run      results.Run
	packages map[string]*goPackage // by name with -json; text has one at a time, whose name comes last
	open     int                   // tests of those packages
	cutShort bool                  // a package's program exited in the middle of its tests
}

// A goPackage is one whose last line is still to come.
type goPackage struct {
	tests   []*goCase
	running map[string]*goCase
	current *goCase // whose output comes now
	ended   bool    // its program has printed PASS or FAIL
}

type goCase struct {
	name   string
	result results.Result
	output printout
}

// line takes text, or the events that a command asked for with -json, which hold the same text.
func (p *goParser) line(line []byte) error {
	var event struct{ Action, Package, Output string }
	if bytes.HasPrefix(line, []byte(`{"`)) && messages.Decode(line, &event) == nil && event.Action != "" {
		if event.Action != "output" {
			return nil
		}
		return p.text(event.Package, strings.TrimSuffix(event.Output, "\n"))
	}
	return p.text("", string(line))
}

func (p *goParser) text(source, line string) error {
	pkg := p.packages[source]
	if pkg == nil {
		pkg = &goPackage{running: map[string]*goCase{}}
		p.packages[source] = pkg
		p.open++
	}
	verdict, rest, _ := strings.Cut(line, "\t")
	switch {
	case line == failFastMark:
		p.run.Partial = true
	case strings.HasPrefix(line, exitMark):
		p.run.Unfinished = p.cutShort || p.anyOpen()
		blame(&p.run, "go test", line != exitMark+"0")
	case rest != "" && (verdict == "ok  " || verdict == "FAIL" || verdict == "?   "):
		delete(p.packages, source)
		p.open -= 1 + len(pkg.tests)
		return p.end(pkg, verdict != "FAIL", rest)
	case line == "PASS" || line == "FAIL" || strings.HasSuffix(line, "PASS") && pkg.current == nil:
		pkg.ended, pkg.current = true, nil
	default:
		known := len(pkg.tests)
		pkg.line(line)
		p.open += len(pkg.tests) - known
	}
	if p.open > results.MaxTests {
		return errTooMany
	}
	return nil
}

func (p *goParser) anyOpen() bool {
	for _, pkg := range p.packages {
		if len(pkg.tests) > 0 {
			return true
		}
	}
	return false
}

var goResults = map[string]results.Result{"PASS": results.Passed, "FAIL": results.Failed, "SKIP": results.Skipped}

// line looks for marks anywhere, since a test may print half a line.
func (pkg *goPackage) line(line string) {
	if _, mark, found := strings.Cut(line, "=== "); found {
		verb, name, _ := strings.Cut(mark, " ")
		name = strings.TrimSpace(name)
		switch verb {
		case "RUN":
			pkg.current = &goCase{name: strings.Clone(messages.Head(name, maxName))}
			pkg.tests, pkg.running[pkg.current.name], pkg.ended = append(pkg.tests, pkg.current), pkg.current, false
			return
		case "CONT", "NAME", "PAUSE":
			pkg.current = pkg.running[messages.Head(name, maxName)]
			return
		}
	}
	if i := strings.LastIndex(line, "--- "); i >= 0 {
		verb, rest, _ := strings.Cut(line[i+4:], ": ")
		name, _, _ := strings.Cut(rest, " (")
		if t := pkg.running[messages.Head(name, maxName)]; t != nil && goResults[verb] != 0 {
			t.result, pkg.current = goResults[verb], t
			if t.result != results.Failed {
				t.output, pkg.current = nil, nil
			}
			return
		}
	}
	if pkg.current != nil {
		pkg.current.output.add(line)
	}
}

// end takes what follows the verdict on a package's last line.
func (p *goParser) end(pkg *goPackage, ok bool, rest string) error {
	name, _, _ := strings.Cut(rest, "\t")
	name, note, _ := strings.Cut(name, " ")
	name = strings.Clone(name)
	named := false
	for _, c := range pkg.tests {
		t := results.Test{Suite: name, Name: c.name, Title: c.name, Result: c.result, Output: string(c.output)}
		// A subtest's own name may have a slash.
		for i := strings.LastIndex(c.name, "/"); i > 0 && t.Parent == ""; i = strings.LastIndex(c.name[:i], "/") {
			if pkg.running[c.name[:i]] != nil {
				t.Parent, t.Title = c.name[:i], c.name[i+1:]
			}
		}
		if c.result == 0 && !ok && (c == pkg.current || len(c.output) > 0) { // it crashed, or ran out of time
			t.Result = results.Failed
		}
		if t.Result == 0 {
			continue
		}
		named = named || t.Result == results.Failed
		if err := p.harvest.keep(&p.run, t); err != nil {
			return err
		}
	}
	switch {
	case !ok && note != "":
		p.run.Trouble = cmp.Or(p.run.Trouble, name+" does not build")
	case !ok && !named:
		p.run.Trouble = cmp.Or(p.run.Trouble, name+" failed outside its tests")
	case len(pkg.tests) > 0 && !pkg.ended:
		p.cutShort = true
	}
	return nil
}
