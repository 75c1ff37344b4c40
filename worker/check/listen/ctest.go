package listen

import (
	"cmp"
	"io"
	"os"
	"path"
	"regexp"
	"strings"

	"github.com/muster/muster/worker/check/results"
)

// ctest is heard in the check's output, since CMake's makefiles call it by its
// whole path. What its tests print is in a log that it always keeps.
type ctest struct {
	runs  []ctestRun
	tests int
}

type ctestRun struct {
	results.Run
	dir     string
	planned string // how many tests, as it says
	last    string // the number of the latest to end
}

var ctestResult = regexp.MustCompile(`^ *(?:(\d+)/(\d+))? +Test +#\d+: (.+?) \.+(?: +|\*\*\*)(\S.*?) +[\d.]+ sec$`)

func (*ctest) prepare(k *kit) error {
	if !k.Lenient {
		return nil
	}
	return k.wrap("lenient.sh", "ctest")
}

func (c *ctest) hear(line string) {
	if dir, found := strings.CutPrefix(line, "Test project /"); found && len(c.runs) < maxFiles {
		c.runs = append(c.runs, ctestRun{Run: results.Run{Unfinished: true}, dir: "/" + dir})
	}
	if len(c.runs) == 0 || !c.runs[len(c.runs)-1].Unfinished {
		return
	}
	run := &c.runs[len(c.runs)-1]
	switch {
	case line == "No tests were found!!!" || strings.Contains(line, "% tests passed"):
		run.Unfinished, run.Partial = false, run.last != run.planned
	case strings.HasSuffix(line, " sec") && c.tests <= results.MaxTests:
		m := ctestResult.FindStringSubmatch(line)
		if m == nil {
			return
		}
		title := m[3][strings.LastIndex(m[3], ".")+1:]
		t := results.Test{Name: m[3], Title: title, Result: results.Failed, Output: m[4]}
		switch m[4] {
		case "Passed":
			t.Result = results.Passed
		case "Skipped", "Not Run (Disabled)":
			t.Result = results.Skipped
		case "Not Run":
			run.Trouble = cmp.Or(run.Trouble, t.Name+" could not be started")
		}
		if m[1] == "" && len(run.Tests) > 0 && run.Tests[len(run.Tests)-1].Name == t.Name { // as with --repeat
			run.Tests = run.Tests[:len(run.Tests)-1]
		}
		run.Tests, run.last, run.planned = append(run.Tests, t), cmp.Or(m[1], run.last), cmp.Or(m[2], run.planned)
		c.tests++
	}
}

func (c *ctest) collect(h *harvest) error {
	for _, heard := range c.runs {
		run := heard.Run
		if run.Unfinished && len(run.Tests) == 0 { // it only listed them
			continue
		}
		run.Tests = nil
		outputs := ctestOutputs(h, heard)
		for _, t := range heard.Tests {
			if output := outputs[t.Name]; output != nil && len(*output) > 0 {
				t.Output = string(*output)
			}
			if err := h.keep(&run, t); err != nil {
				return err
			}
		}
		h.add("ctest", run)
	}
	return nil
}

// ctestOutputs returns what the failed tests printed, as far as the log can be read.
func ctestOutputs(h *harvest, run ctestRun) map[string]*printout {
	outputs := map[string]*printout{}
	for _, t := range run.Tests {
		if t.Result == results.Failed && len(outputs) < maxOutputs/outputBytes {
			outputs[t.Name] = &printout{}
		}
	}
	root, err := os.OpenRoot(h.Tree.Host)
	if err != nil {
		return nil
	}
	defer root.Close()
	var current *printout
	log := path.Join(h.relative(run.dir), "Testing/Temporary/LastTest.log")
	_ = h.read(root, log, maxReport, func(r io.Reader) error {
		return eachLine(r, func(bytes []byte) error {
			line := string(bytes)
			name, starts := strings.CutPrefix(line, `"`)
			name, _, timed := strings.Cut(name, `" start time: `)
			switch {
			case starts && timed:
				current = outputs[name]
			case line == "<end of output>":
				current = nil
			case current != nil && line != "Output:" && !strings.HasPrefix(line, "-----"):
				current.add(line)
			}
			return nil
		})
	})
	return outputs
}
