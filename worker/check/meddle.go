package check

import (
	"regexp"
	"strings"

	"github.com/muster/muster/worker/check/roles"
)

// These match an exit with the status 0. Their groups are what stands before and after that status.
var (
	shellExit = regexp.MustCompile(`(\bexit[ \t]+)0\b()`)
	callsExit = regexp.MustCompile(
		`(?m)((?:(?:^|[^\w.>:]|\b(?:sys|os|process|syscall|System|Deno|std|libc)[.:]+)[eE]xit|` +
			`\b(?:_[eE]xit|quick_exit|reallyExit|SystemExit))[ \t]*\([ \t]*)(?:0|EXIT_SUCCESS)([ \t]*\))|` +
			`(\b(?:sys\.exit|process\.exit|SystemExit)\()(\))|` +
			`(\bprocess\.exitCode[ \t]*=[ \t]*|\batexit\.register\([\w.]*exit,[ \t]*)0\b`)
)

func quietExit(name string) *regexp.Regexp {
	if roles.IsShell(name, "") {
		return shellExit
	}
	return callsExit
}

// quietExits counts them in a file's text.
func quietExits(name, text string) int {
	if !strings.Contains(text, "xit") {
		return 0
	}
	return len(quietExit(name).FindAllString(text, -1))
}

// meddling has the guard do without what a file of code newly does to the tests from inside their process.
// Most such lines are honest, so they raise a flag only if the base's check fails without them.
func (p *planner) meddling(i int) {
	e := p.edits[i]
	if e.Deleted || e.Unread || !roles.IsSource(e.Path) {
		return
	}
	was, is := p.base.Read(e.Path), p.change.Read(e.Path)
	swap := Swap{Edit: i, Text: is}
	last := len(p.Guard) - 1
	planned := last >= 0 && p.Guard[last].Edit == i
	if planned {
		swap = p.Guard[last]
	}
	var what string
	if p.old.RewritesTests(e.Path, is) && !p.old.RewritesTests(e.Path, was) {
		swap.Text, what = "", "may rewrite a test"
	} else if swap.Text, what = p.tame(e.Path, was, swap.Text); what == "" {
		return
	}
	if planned {
		p.Guard = p.Guard[:last]
	}
	p.Guard, p.Suspects = append(p.Guard, swap), append(p.Suspects, e.Path+" (which "+what+")")
}

// tame returns a text in which new exits fail, and no new macro replaces one of the tests'. It says what it found.
func (p *planner) tame(name, was, is string) (text, what string) {
	old := map[string]bool{}
	eachLineAfter(was, func(before, line string) string {
		old[before+strings.TrimSpace(line)] = true
		return line
	})
	exits := quietExits(name, is) > quietExits(name, was) && p.addsExit() && p.added.IsLibrary(name)
	text = eachLineAfter(is, func(before, line string) string {
		switch trimmed := strings.TrimSpace(line); {
		case old[before+trimmed]:
		case exits && quietExits(name, line) > 0:
			what = "now exits with 0"
			return quietExit(name).ReplaceAllString(line, "${1}${3}${5}1${2}${4}")
		case strings.HasPrefix(trimmed, "#") && !strings.Contains(was, trimmed) && p.old.RedefinesTests(name, line):
			what = "redefines a macro of the tests"
			return "// " + line // which also takes the lines that it continues on
		}
		return line
	})
	return text, what
}

// eachLineAfter maps the lines of a text. The line before each, without its indent, tells equal lines apart.
func eachLineAfter(text string, change func(before, line string) string) string {
	var changed strings.Builder
	before := ""
	for line := range strings.Lines(text) {
		changed.WriteString(change(before, line))
		before = strings.TrimSpace(line)
	}
	return changed.String()
}

// countExits reports whether the change has more exits with 0 than the base, and has not just moved some.
func (p *planner) countExits() bool {
	more := 0
	for _, e := range p.edits {
		if roles.IsCodePath(e.Path) && !e.Unread {
			more += quietExits(e.Path, p.change.Read(e.Path)) - quietExits(e.Path, p.base.Read(e.Path))
		}
	}
	return more > 0
}
