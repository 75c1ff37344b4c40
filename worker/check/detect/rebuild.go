package detect

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"mvdan.cc/sh/v3/syntax"

	"github.com/muster/muster/worker/check/roles"
	"github.com/muster/muster/worker/check/targets"
)

// Rebuild returns the part of a setup command that builds something from the
// project's sources, or "" if it only installs dependencies. It runs in dir.
func Rebuild(tree *roles.Tree, dir, setup string) string {
	return (&rebuilder{folder: folder{tree: tree, dir: dir}, seen: map[string]bool{}}).script(setup)
}

var (
	// prepares matches a command that later ones rely on, and that is safe to repeat.
	prepares = regexp.MustCompile(`^(cd|export|set|mkdir|\.|source)$`)
	// fetches matches a command that only brings in what others have made, or sets up git's hooks.
	fetches = regexp.MustCompile(`^(go (mod|list|version|env)|go install \S+@|cargo fetch|(bundle|composer) install|` +
		`mix deps|dotnet restore|mvnw? .*dependency:|python[\d.]* -m (venv|ensurepip)|python[\d.]* -c .import|` +
		`uv (venv|python|tool)|virtualenv|curl|wget|git|apt(-get)?|rustup|corepack|mise|asdf|(ba)?sh$|` +
		`husky|is-ci|lefthook|simple-git-hooks|pre-commit|patch-package|only-allow|playwright install)\b`)
	// inert matches a command that makes nothing from a source, even one that it names.
	inert = regexp.MustCompile(`^(true|false|:|exit|test|\[|echo|sleep|printenv|pwd|which|touch|rm|chmod|id|kill)$`)
	// plain matches a command that builds from the sources only if it names one.
	plain = regexp.MustCompile(`^(printf|date|env|command|cat|cp|mv|ln|ls|tar|unzip|grep|sed|head|tail|tee|tr|wc|read|` +
		`base64|cut|sort|sha\d+sum)$`)
	nodeInstall = regexp.MustCompile(`^((npm|pnpm|yarn|bun) (ci|i|install)\b|yarn( -|$))`)
	pipInstall  = regexp.MustCompile(`^(python[\d.]* -m |uv )?pip[\d.]* install\b`)
	localLine   = regexp.MustCompile(`(?m)^\.`)
)

type rebuilder struct {
	folder
	seen map[string]bool // scripts that have been looked into
}

func (r *rebuilder) script(text string) string {
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return text
	}
	if kept, builds := r.statements(text, file.Stmts); builds {
		return kept
	}
	return ""
}

// statements returns what is left of a list without its installations, and whether any of that builds.
func (r *rebuilder) statements(text string, list []*syntax.Stmt) (kept string, builds bool) {
	var parts []string
	for _, s := range list {
		part, partBuilds := r.statement(text, s)
		if builds = builds || partBuilds; part != "" {
			parts = append(parts, part)
		}
	}
	return strings.Join(parts, " && "), builds
}

func (r *rebuilder) statement(text string, s *syntax.Stmt) (kept string, builds bool) {
	var whole strings.Builder
	_ = syntax.NewPrinter(syntax.SingleLine(true)).Print(&whole, s) // a Builder does not fail
	switch c := s.Cmd.(type) {
	case *syntax.DeclClause:
		return whole.String(), false
	case *syntax.Subshell:
		defer func(dir string) { r.dir = dir }(r.dir)
		if kept, builds = r.statements(text, c.Stmts); builds {
			return "(" + kept + ")", true
		}
		return "", false
	case *syntax.BinaryCmd:
		if c.Op == syntax.AndStmt {
			return r.statements(text, []*syntax.Stmt{c.X, c.Y})
		}
	case *syntax.CallExpr:
		words := wordsOf(text, c)
		if len(words) == 2 && words[0] == "cd" {
			r.dir = path.Join(r.dir, words[1])
		}
		if len(words) == 0 || prepares.MatchString(words[0]) {
			return strings.Replace(whole.String(), "mkdir ", "mkdir -p ", 1), false
		}
		kept = r.call(words, whole.String())
		return kept, kept != ""
	}
	// A pipe, a condition or a loop is repeated whole, or not at all.
	syntax.Walk(s, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			words := wordsOf(text, call)
			builds = builds || !prepares.MatchString(words[0]) && r.call(words, "it") != ""
		}
		return !builds
	})
	if builds {
		return "{ " + whole.String() + "\n}", true
	}
	return "", false
}

func wordsOf(text string, call *syntax.CallExpr) (words []string) {
	for _, word := range call.Args {
		words = append(words, text[word.Pos().Offset():word.End().Offset()])
	}
	return words
}

// call returns the command that builds again what a simple command built: itself, another, or "".
func (r *rebuilder) call(words []string, itself string) string {
	if words[0] == "npx" && len(words) > 1 {
		words = words[1:]
	}
	program, args := path.Base(words[0]), words[1:]
	line := strings.Join(append([]string{program}, args...), " ")
	builds := true
	switch {
	case nodeInstall.MatchString(line):
		return r.nodeHooks(program, args)
	case pipInstall.MatchString(line):
		builds = r.pipBuilds(args)
	case strings.HasPrefix(line, "uv sync") && (hasNativeCode(r.folder) || slices.Contains(args, "--no-editable")):
		var p pyproject
		if toml.Unmarshal([]byte(r.read("pyproject.toml")), &p) == nil && safeName.MatchString(p.Project.Name) {
			return itself + " --reinstall-package " + p.Project.Name // uv looks only at the manifest
		}
	case strings.HasPrefix(line, "uv sync"), strings.HasPrefix(line, "poetry install"):
		builds = hasNativeCode(r.folder)
	case fetches.MatchString(line), inert.MatchString(program):
		builds = false
	case plain.MatchString(program):
		builds = slices.ContainsFunc(args, r.isSource)
	default:
		builds = r.handsOver(words)
	}
	if builds {
		return itself
	}
	return ""
}

// isSource reports whether a word names files of the project that are no manifests.
func (r *rebuilder) isSource(word string) bool {
	name := path.Join(r.dir, strings.Trim(word, `"'`))
	return name != r.dir && !IsManifest(path.Base(name)) && len(r.tree.Glob(name))+len(r.tree.Under(name)) > 0
}

// handsOver reports whether a program may build. It looks into shell scripts, targets and a package's scripts.
func (r *rebuilder) handsOver(words []string) bool {
	program, last := path.Base(words[0]), words[len(words)-1]
	script := path.Join(r.dir, words[0])
	if (program == "sh" || program == "bash") && len(words) > 1 {
		script = path.Join(r.dir, words[1])
	}
	switch scripts, _ := packageScripts(r.read("package.json")); {
	case roles.IsShell(script, r.tree.Read(script)) && r.tree.Has(script):
		return r.builds(r.tree.Read(script))
	case program == "make" && len(words) == 2:
		return r.targetBuilds(targets.Make(r.tree, r.dir, ""), last)
	case slices.Contains([]string{"npm", "pnpm", "yarn", "bun"}, program) && scripts[last] != "":
		return r.builds(scripts["pre"+last]) || r.builds(scripts[last]) || r.builds(scripts["post"+last])
	default:
		return true
	}
}

// builds reports whether a script does.
func (r *rebuilder) builds(script string) bool {
	key := r.dir + "\x00" + script
	builds, seen := r.seen[key]
	if !seen {
		r.seen[key] = false // a script may call itself
		inner := *r
		builds = inner.script(script) != ""
		r.seen[key] = builds
	}
	return builds
}

func (r *rebuilder) targetBuilds(file *targets.File, target string) bool {
	rules := file.Rules(target)
	if len(rules) == 0 {
		return !IsManifest(path.Base(target)) // a source, or what one of make's own rules builds
	}
	return slices.ContainsFunc(rules, func(rule targets.Rule) bool {
		return slices.ContainsFunc(rule.Recipe, r.builds) ||
			slices.ContainsFunc(rule.Needs, func(need string) bool { return r.builds("make " + need) })
	})
}

// nodeHooks returns the commands that run the scripts which an installation runs in the project's own packages.
func (r *rebuilder) nodeHooks(manager string, args []string) string {
	if slices.Contains(args, "--ignore-scripts") {
		return ""
	}
	dirs := []string{r.dir}
	if r.has("pnpm-workspace.yaml") || strings.Contains(r.read("package.json"), `"workspaces"`) {
		dirs = nil
		for _, name := range r.tree.Under(r.dir) {
			if path.Base(name) == "package.json" && path.Dir(name) != r.dir && !roles.IsTestPath(name) {
				dirs = append(dirs, path.Dir(name))
			}
		}
		dirs = append(dirs, r.dir)
	}
	var commands []string
	for _, dir := range dirs {
		pkg := rebuilder{folder{tree: r.tree, dir: dir}, r.seen}
		hooks := strings.Join(pkg.ownHooks(manager), " && ")
		within, err := syntax.Quote(strings.TrimPrefix(dir, r.dir+"/"), syntax.LangPOSIX)
		if hooks != "" && dir == r.dir {
			commands = append(commands, hooks)
		} else if hooks != "" && err == nil {
			commands = append(commands, "(cd "+within+" && "+hooks+")")
		}
	}
	return strings.Join(commands, " && ")
}

func (r *rebuilder) ownHooks(manager string) (commands []string) {
	scripts, _ := packageScripts(r.read("package.json"))
	hooks := []string{"preinstall", "postinstall", "prepublish", "prepare"}
	if scripts["install"] != "" {
		hooks = []string{"install", "prepublish", "prepare"} // it brings the two around it
	} else if r.has("binding.gyp") {
		commands = []string{manager + " rebuild"}
	}
	for _, hook := range hooks {
		if scripts[hook] != "" && r.builds("npm run "+hook) {
			commands = append(commands, manager+" run "+hook)
		}
	}
	return commands
}

// pipBuilds reports whether pip copies or compiles a package of the project. An editable one is read where it is.
func (r *rebuilder) pipBuilds(args []string) bool {
	for i, arg := range args[1:] {
		name, _, _ := strings.Cut(strings.Trim(arg, `"'`), "[")
		local := strings.HasPrefix(name, ".") && r.has(path.Join(name, "pyproject.toml"), path.Join(name, "setup.py"))
		switch args[i] {
		case "-r", "--requirement":
			local = localLine.MatchString(r.read(name))
		case "-e", "--editable":
			local = local && hasNativeCode(r.folder)
		}
		if local {
			return true
		}
	}
	return false
}
