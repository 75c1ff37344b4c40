package roles

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	unknown = "\x00"  // stands in a word for what only running the script could tell
	top     = "/\x01" // the absolute path of the repository
)

var environmentName = regexp.MustCompile(`^[A-Z][A-Z\d_]*$`)

// A shell follows one script.
type shell struct {
	*follower
	at       place
	vars     map[string]value
	pipefail bool
	ownCalls int // how many commands have started a program of the project's
}

// A value is what is known of a word, or of a command's output.
type value struct {
	text     string
	files    []string // whose content it is, as patterns from the top
	computed bool     // a program made it
	from     []string // that program's arguments, as patterns from the top
	inputs   []string // what a program of the project's made it from, likewise
}

// A use says what becomes of a command's results.
type use struct {
	read  bool  // its output is what counts, and not its status
	input value // what it reads
}

func (f *follower) shell(script string, at place) {
	if !f.first("shell", script, at.dir, at.script, strconv.FormatBool(at.builds)) {
		return
	}
	file, err := syntax.NewParser(syntax.Variant(syntax.LangBats)).Parse(strings.NewReader(script), "")
	if err != nil {
		return
	}
	s := &shell{follower: f, at: at, vars: map[string]value{}, pipefail: strings.Contains(script, "pipefail")}
	if at.script != "" {
		self := value{text: path.Join(top, at.script)}
		s.vars["0"], s.vars["BASH_SOURCE"], s.vars["BATS_TEST_DIRNAME"] = self, self, value{text: path.Dir(self.text)}
	}
	s.statements(file.Stmts, use{})
}

// statements returns the output of the last.
func (s *shell) statements(list []*syntax.Stmt, u use) (out value) {
	for _, statement := range list {
		out = s.statement(statement, u)
	}
	return out
}

func (s *shell) subshell(list []*syntax.Stmt, u use) value {
	defer func(at place) { s.at = at }(s.at)
	return s.statements(list, u)
}

func (s *shell) statement(statement *syntax.Stmt, u use) value {
	var saveAs string
	for _, r := range statement.Redirs {
		to := s.word(r.Word)
		switch {
		case r.Op == syntax.RdrIn:
			u.input = value{text: unknown, files: []string{s.at.resolve(to.text)}}
			s.mentioned.add(u.input.files[0])
		case r.Op == syntax.Hdoc, r.Op == syntax.DashHdoc:
			u.input = value{text: unknown}
		case r.Op == syntax.WordHdoc:
			u.input = to
		case r.Op == syntax.RdrOut && r.N == nil && !strings.HasPrefix(to.text, "/dev/") && path.Ext(to.text) != ".log":
			u.read, saveAs = true, s.at.resolve(to.text)
		}
	}
	switch c := statement.Cmd.(type) {
	case nil:
		return u.input // as in $(<file)
	case *syntax.CallExpr:
		out := s.simple(c, u)
		s.saved[saveAs] = out.inputs
		return out
	case *syntax.Subshell:
		return s.subshell(c.Stmts, u)
	case *syntax.BinaryCmd:
		if c.Op != syntax.Pipe && c.Op != syntax.PipeAll {
			s.statement(c.X, u)
			return s.statement(c.Y, u)
		}
		u.input = s.statement(c.X, use{read: u.read || !s.pipefail || compares(c.Y), input: u.input})
		return s.statement(c.Y, u)
	default:
		before := s.ownCalls
		s.compound(c, u)
		if _, loops := c.(*syntax.WhileClause); loops && s.ownCalls > before && !s.at.builds {
			s.addInputs(u.input.files) // a table of cases
		}
		return value{text: unknown, computed: true}
	}
}

// compares reports whether a statement is a comparison of its input with something.
func compares(statement *syntax.Stmt) bool {
	call, simple := statement.Cmd.(*syntax.CallExpr)
	return simple && len(call.Args) > 0 && slices.Contains([]string{"diff", "cmp", "grep"}, call.Args[0].Lit())
}

// compound follows all that is in a condition, a loop or a function.
func (s *shell) compound(command syntax.Command, u use) {
	syntax.Walk(command, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.Stmt:
			s.statement(n, u)
		case *syntax.WordIter:
			var items []string
			for _, item := range n.Items {
				items = append(items, s.word(item).text)
				s.mentioned.add(s.at.resolve(items[len(items)-1]))
			}
			s.vars[n.Name.Value] = value{text: strings.Join(items, " ")}
		case *syntax.Assign:
			s.assign(n)
		case *syntax.BinaryTest:
			x, xIsWord := n.X.(*syntax.Word)
			y, yIsWord := n.Y.(*syntax.Word)
			if !xIsWord || !yIsWord {
				return true
			}
			s.compare([]value{s.word(x), s.word(y)})
		case *syntax.Word:
			s.word(n)
		default:
			return true
		}
		return false
	})
}

func (s *shell) assign(a *syntax.Assign) {
	if a.Name != nil && a.Value != nil {
		s.vars[a.Name.Value] = s.word(a.Value)
	}
}

func (s *shell) simple(call *syntax.CallExpr, u use) value {
	for _, a := range call.Assigns {
		s.assign(a)
	}
	var args []value
	for _, word := range call.Args {
		v := s.word(word)
		// A variable may hold a command with its options, or all the items of a loop.
		if !strings.Contains(v.text, " ") || !hasVariable(word) {
			args = append(args, v)
			continue
		}
		for field := range strings.FieldsSeq(v.text) {
			v.text = field
			args = append(args, v)
		}
	}
	return s.call(args, u)
}

func hasVariable(word *syntax.Word) (found bool) {
	syntax.Walk(word, func(node syntax.Node) bool {
		_, variable := node.(*syntax.ParamExp)
		found = found || variable
		return !found
	})
	return found
}

func (s *shell) word(word *syntax.Word) value {
	if word == nil {
		return value{}
	}
	return s.join(word.Parts)
}

func (s *shell) join(parts []syntax.WordPart) (whole value) {
	const most = 4096 // a script can double a variable again and again
	for _, part := range parts {
		v := value{text: unknown}
		switch p := part.(type) {
		case *syntax.Lit:
			v.text = p.Value
		case *syntax.SglQuoted:
			v.text = p.Value
		case *syntax.DblQuoted:
			v = s.join(p.Parts)
		case *syntax.ParamExp:
			v = s.variable(p)
		case *syntax.CmdSubst:
			v = s.subshell(p.Stmts, use{read: true})
		case *syntax.ProcSubst:
			v = s.subshell(p.Stmts, use{read: true})
			v.text = "-"
		}
		if len(whole.text)+len(whole.files)+len(whole.from)+len(whole.inputs) < most {
			whole.text, whole.computed = whole.text+v.text, whole.computed || v.computed
			whole.files, whole.from = append(whole.files, v.files...), append(whole.from, v.from...)
			whole.inputs = append(whole.inputs, v.inputs...)
		}
	}
	return whole
}

func (s *shell) variable(p *syntax.ParamExp) value {
	if p.Param == nil {
		return value{text: unknown}
	}
	v, known := s.vars[p.Param.Value]
	switch {
	case p.Param.Value == "PWD":
		return value{text: path.Join(top, s.at.dir)}
	case !known && p.Exp != nil && (p.Exp.Op == syntax.DefaultUnsetOrNull || p.Exp.Op == syntax.AssignUnsetOrNull):
		return s.word(p.Exp.Word)
	case !known: // a variable of the environment is a constant
		return value{text: unknown, computed: !environmentName.MatchString(p.Param.Value)}
	case p.Exp != nil && (p.Exp.Op == syntax.RemSmallSuffix || p.Exp.Op == syntax.RemLargeSuffix):
		switch suffix := s.word(p.Exp.Word).text; suffix {
		case "/*":
			v.text = path.Dir(v.text)
		case ".*":
			v.text = strings.TrimSuffix(v.text, path.Ext(v.text))
		default:
			v.text = strings.TrimSuffix(v.text, suffix)
		}
	case p.Repl != nil:
		v.text = strings.Replace(v.text, s.word(p.Repl.Orig).text, s.word(p.Repl.With).text, 1)
	}
	return v
}
