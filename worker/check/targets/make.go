package targets

import (
	"path"
	"regexp"
	"strconv"
	"strings"
)

// makefiles are in the order in which make looks for one.
var makefiles = []string{"GNUmakefile", "makefile", "Makefile"}

var (
	assignment  = regexp.MustCompile(`^(?:(?:export|override)\s+)*([^\s:=+?!]+)\s*(:{1,3}|[+?!])?=\s*(.*)`)
	includeLine = regexp.MustCompile(`^[-s]?include\s+(.*)`)
	defineLine  = regexp.MustCompile(`^(?:(?:export|override)\s+)*define\s+([^\s:=]+)`)
	condition   = regexp.MustCompile(`^(ifn?(eq|def)|else|endif)\b`)
)

// Make reads the Makefile that make would in dir, or the one that is named. It has no Paths if there is none.
func Make(tree Tree, dir, named string) *File {
	f := &File{vars: map[string]string{
		"MAKE": "make", "CURDIR": ".", "PWD": ".", "CC": "cc", "CXX": "c++", "SHELL": "sh",
	}}
	names := makefiles
	if named != "" {
		names = []string{named}
	}
	if name := first(tree, dir, names); name != "" {
		makeParser{f, tree, dir}.include(name)
	}
	return f
}

type makeParser struct {
	file *File
	tree Tree
	dir  string
}

func (p makeParser) include(pattern string) { p.file.include(p.tree, pattern, p.parse) }

func (p makeParser) parse(_ string, lines []string) {
	f, inRule, defining := p.file, false, ""
	for _, whole := range lines {
		line, _, _ := strings.Cut(whole, "#")
		line = strings.TrimSpace(line)
		assigned, included := assignment.FindStringSubmatch(line), includeLine.FindStringSubmatch(line)
		switch {
		case defining != "" && line == "endef":
			defining = ""
		case defining != "":
			f.vars[defining] += whole + "\n"
		case inRule && strings.HasPrefix(whole, "\t"):
			last := &f.rules[len(f.rules)-1]
			last.recipe = append(last.recipe, whole)
		case line == "", condition.MatchString(line):
		case defineLine.MatchString(line):
			defining, inRule = defineLine.FindStringSubmatch(line)[1], false
		case assigned != nil:
			f.assign(assigned[1], assigned[2], assigned[3])
			inRule = false
		case included != nil:
			for name := range strings.FieldsSeq(f.expand(included[1], nil)) {
				// What is not known is most often the folder of the file itself.
				p.include(path.Join(p.dir, strings.TrimPrefix(name, Unknown)))
			}
			inRule = false
		default:
			inRule = f.addRule(line)
		}
	}
}

func (f *File) assign(name, how, value string) {
	_, set := f.vars[name]
	switch {
	case how == "+":
		f.vars[name] += " " + value
	case how == "!":
		f.vars[name] = "$(shell " + value + ")"
	case strings.HasPrefix(how, ":"):
		f.vars[name] = strings.ReplaceAll(f.expand(value, nil), "$", "$$")
	case how == "" || !set:
		f.vars[name] = value
	}
}

// addRule reports whether the line starts a rule.
func (f *File) addRule(line string) bool {
	line, inline, _ := strings.Cut(line, ";")
	parts := strings.Split(strings.Replace(f.expand(line, nil), "::", ":", 1), ":")
	if len(parts) < 2 {
		return false
	}
	r := rule{targets: strings.Fields(parts[0]), needs: strings.Fields(parts[len(parts)-1])}
	if inline != "" {
		r.recipe = []string{inline}
	}
	f.rules = append(f.rules, r)
	return true
}

// maxReferences bounds the work on one line, since variables can refer to each other without end.
const maxReferences = 500

// expand fills in a text's variables. own are those of one rule.
func (f *File) expand(text string, own map[string]string) string {
	return (&expander{file: f, own: own, left: maxReferences}).text(text)
}

type expander struct {
	file *File
	own  map[string]string
	left int
}

func (e *expander) text(text string) string {
	const maxLength = 64 << 10
	var out strings.Builder
	for {
		before, rest, found := strings.Cut(text, "$")
		out.WriteString(before)
		if !found || rest == "" || out.Len() > maxLength {
			return out.String()
		}
		var reference string
		reference, text = cutReference(rest)
		out.WriteString(e.reference(reference))
	}
}

// cutReference parts what follows a dollar sign into the reference, without its brackets, and the rest.
func cutReference(text string) (reference, rest string) {
	if text[0] != '(' && text[0] != '{' {
		return text[:1], text[1:]
	}
	depth := 0
	for i, c := range text {
		switch c {
		case '(', '{':
			depth++
		case ')', '}':
			depth--
		}
		if depth == 0 {
			return text[1:i], text[i+1:]
		}
	}
	return "", ""
}

func (e *expander) reference(reference string) string {
	if reference == "$" {
		return "$"
	}
	if e.left--; e.left < 0 {
		return Unknown
	}
	if function, args, called := strings.Cut(reference, " "); called {
		return e.call(function, e.text(args))
	}
	name, change, _ := strings.Cut(e.text(reference), ":")
	value, known := e.own[name]
	if !known {
		value, known = e.file.vars[name]
		value = e.text(value)
	}
	from, to, changed := strings.Cut(change, "=")
	switch {
	case !known:
		return Unknown
	case !changed:
		return value
	case strings.Contains(from, "%"):
		return replaceWords(from, to, value)
	default:
		return replaceWords("%"+from, "%"+to, value)
	}
}

func (e *expander) call(function, all string) string {
	args := strings.Split(all, ",")
	switch {
	case function == "shell":
		return "$(" + all + ")"
	case function == "wildcard", function == "strip", function == "sort", function == "abspath", function == "realpath":
		return all
	case function == "addprefix" && len(args) == 2:
		return replaceWords("%", args[0]+"%", args[1])
	case function == "patsubst" && len(args) == 3:
		return replaceWords(args[0], args[1], args[2])
	case function == "call":
		outer := e.own
		defer func() { e.own = outer }()
		e.own = map[string]string{}
		for i, arg := range args {
			e.own[strconv.Itoa(i)] = arg
		}
		return e.text(e.file.vars[strings.TrimSpace(args[0])])
	default:
		return Unknown
	}
}

// replaceWords is make's patsubst.
func replaceWords(from, to, text string) string {
	words := strings.Fields(text)
	for i, word := range words {
		if stem, ok := matchStem(strings.TrimSpace(from), word); ok {
			words[i] = strings.Replace(strings.TrimSpace(to), "%", stem, 1)
		}
	}
	return strings.Join(words, " ")
}
