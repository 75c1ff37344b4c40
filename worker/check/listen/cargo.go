package listen

import (
	"cmp"
	"io"
	"regexp"
	"strings"

	"github.com/muster/muster/worker/check/results"
)

// cargoTest is heard by a wrapper that keeps a copy of its output.
type cargoTest struct{ deaf }

func (cargoTest) prepare(k *kit) error { return k.wrap("cargo.sh", "cargo") }

func (cargoTest) collect(h *harvest) error {
	return h.records("cargo", func(r io.Reader) error {
		p := cargoParser{harvest: h, run: results.Run{Unfinished: true}}
		err := eachLine(r, func(line []byte) error { return p.line(plain(string(line))) })
		h.add("cargo test", p.run)
		return cmp.Or(err, p.endProgram())
	})
}

var (
	cargoProgram = regexp.MustCompile(`^ +(?:Running .*[/(]([^/(]+?)(?:-[0-9a-f]{16})?\)?|(Doc-tests \S+))$`)
	cargoStart   = regexp.MustCompile(`^running \d+ tests?$`)
	// cargoNoise is the part of a name that changes with the lines above a test, or is not of the name.
	cargoNoise = regexp.MustCompile(` ?\(line \d+\)| - (should panic|compile fail|compile)$`)
)

type cargoParser struct {
	harvest  *harvest
	run      results.Run
	cutShort bool // a program exited before its summary

	// Of the program that runs now.
	suite   string
	started bool
	tests   []results.Test
	outputs map[string]*printout
	current *printout
	listing bool            // the names of the failed tests come now
	failed  map[string]bool // those names
}

func (p *cargoParser) line(line string) error {
	switch {
	case strings.HasPrefix(line, exitMark):
		err := p.endProgram()
		p.run.Unfinished = p.cutShort
		blame(&p.run, "cargo test", line != exitMark+"0")
		return err
	case strings.HasPrefix(line, "test result: ") && p.started:
		return p.endTests(true)
	case strings.HasPrefix(line, "error: test failed") || strings.HasPrefix(line, "error: doctest failed"):
		p.run.Partial = true
	case strings.HasPrefix(line, "error: ") && strings.Contains(line, " target") && strings.HasSuffix(line, "failed:"):
		p.run.Partial = false // as with --no-fail-fast
	case strings.HasPrefix(line, "error: could not compile"):
		p.run.Trouble = cmp.Or(p.run.Trouble, strings.TrimPrefix(line, "error: "))
	case strings.HasPrefix(line, "  ") && cargoProgram.MatchString(line):
		err := p.endProgram()
		m := cargoProgram.FindStringSubmatch(line)
		p.suite = m[1] + m[2]
		return err
	case !p.started && cargoStart.MatchString(line):
		p.started, p.outputs, p.failed = true, map[string]*printout{}, map[string]bool{}
	case p.started:
		p.testLine(line)
	}
	if len(p.tests)+len(p.outputs)+len(p.failed) > results.MaxTests {
		return errTooMany
	}
	return nil
}

func (p *cargoParser) testLine(line string) {
	switch {
	case line == "failures:" || line == "successes:":
		p.listing, p.current = line == "failures:", nil
	case strings.HasPrefix(line, "---- ") && strings.HasSuffix(line, " stdout ----"):
		p.current = &printout{}
		p.outputs[strings.TrimSuffix(line[5:], " stdout ----")] = p.current
	case p.current != nil:
		p.current.add(line)
	case p.listing && strings.HasPrefix(line, "    "):
		p.failed[line[4:]] = true
	default:
		// What a test's children print may come before its name, and between that and its result.
		head, result, found := strings.Cut(line, " ... ")
		start := strings.Index(head, "test ")
		if !found || start < 0 {
			return
		}
		t := results.Test{Name: head[start+5:]}
		switch {
		case result == "ok":
			t.Result = results.Passed
		case result == "FAILED":
			t.Result = results.Failed
		case result == "ignored" || strings.HasPrefix(result, "ignored, "):
			t.Result = results.Skipped
		}
		p.tests = append(p.tests, t)
	}
}

func (p *cargoParser) endProgram() error {
	p.cutShort = p.cutShort || p.started
	return p.endTests(false)
}

// endTests keeps the program's tests. summed says that it came to its summary.
func (p *cargoParser) endTests(summed bool) error {
	tests := p.tests
	p.started, p.listing, p.tests, p.current = false, false, nil, nil
	for _, t := range tests {
		listed := t.Name
		if i := strings.LastIndex(listed, " - "); i >= 0 && !p.failed[listed] && !strings.HasSuffix(listed, ")") {
			listed = listed[:i] // without its mode
		}
		if p.failed[listed] {
			t.Result = results.Failed
		}
		if t.Result == 0 && !summed {
			continue
		}
		if output := p.outputs[listed]; output != nil {
			t.Output = string(*output)
		}
		if strings.Contains(t.Name, " ") {
			t.Name = strings.TrimSuffix(cargoNoise.ReplaceAllString(t.Name, ""), " -")
		}
		t.Suite, t.Result = p.suite, cmp.Or(t.Result, results.Passed)
		t.Title = t.Name[strings.LastIndexAny(t.Name, ": ")+1:]
		if err := p.harvest.keep(&p.run, t); err != nil {
			return err
		}
	}
	return nil
}
