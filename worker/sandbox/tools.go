package sandbox

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

var (
	// programFolders hold nothing but programs. Of another folder on the PATH, only the programs are opened.
	programFolders = strings.Fields(`bin sbin .bin shims libexec`)
	// prefixParts are what the programs in an installation's bin need beside them.
	prefixParts = strings.Fields(`lib lib32 lib64 libexec sbin include share conf ssl jmods jre boot release pyvenv.cfg
		conda-meta x86_64-conda-linux-gnu aarch64-conda-linux-gnu`)

	interpreters = strings.Fields(`sh bash dash zsh ksh ash python node bun ruby perl php source`)
	scriptTypes  = strings.Fields(`.sh .bash .py .js .cjs .mjs .ts .rb .pl .php .jar`)
)

// tools adds to a policy the files that programs need in order to run.
type tools struct {
	Policy
	seen map[string]bool
}

// follow is resolve, and notes the links on the way that a machine would lack.
func (t *tools) follow(paths ...string) (real []string) {
	for _, path := range paths {
		path, links, ok := trace(path)
		if !ok {
			continue
		}
		real = append(real, path)
		for _, link := range links {
			if !t.opens(link.Target) && !t.seen[link.Target] {
				t.seen[link.Target], t.links = true, append(slices.Clip(t.links), link)
			}
		}
	}
	return real
}

// open adds paths, but never the whole of the user's home.
func (t *tools) open(paths ...string) {
	for _, path := range t.follow(paths...) {
		switch {
		case t.opens(path), slices.Contains(t.own, path), path == t.home:
		case within(t.home, path) && !within(path, system...): // such as /home, with other people's homes
		case within(t.home, path):
			t.Policy = t.Reading(path)
			t.Hidden = append(slices.Clip(t.Hidden), t.home)
		default:
			t.Policy = t.Reading(path)
		}
	}
}

// pathEntry opens the programs in a folder, with what they are installed with.
func (t *tools) pathEntry(dir string) {
	// What the distribution installs stays within the system's folders.
	if t.seen[dir] || dir == "/usr/bin" || dir == "/usr/sbin" {
		return
	}
	t.seen[dir] = true
	if slices.Contains(programFolders, filepath.Base(dir)) {
		t.open(dir)
		t.installation(dir)
	}
	whole := t.opens(dir)
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if whole && entry.Type() != fs.ModeSymlink {
			continue
		}
		for _, file := range t.follow(filepath.Join(dir, entry.Name())) {
			if !t.opens(file) && executable(file) {
				t.program(file)
			}
		}
	}
}

// installation opens the libraries of the programs in dir.
func (t *tools) installation(dir string) {
	prefix := filepath.Dir(dir)
	has := func(name string) bool { return exists(prefix, name) }
	switch modules, _, ok := strings.Cut(dir+"/", "/node_modules/"); {
	case ok:
		t.open(modules + "/node_modules")
	case filepath.Base(dir) != "bin", prefix == t.home, has(".git"): // the last is somebody's project
	case filepath.Base(prefix) == ".local": // its share holds keyrings and logins
		t.open(prefix + "/lib")
	case has("bin/go") && has("pkg/tool"):
		t.open(prefix)
	case has("lib") || has("libexec"):
		for _, part := range prefixParts {
			t.open(filepath.Join(prefix, part))
		}
		t.settings(filepath.Join(prefix, "etc"))
		t.pathEntry(dir) // a virtual environment links to its Python
	}
}

// settings opens an installation's etc, less the files that may hold a credential.
func (t *tools) settings(dir string) {
	if !isFolder(dir) || t.opens(dir) || slices.Contains(t.Hidden, dir) {
		return
	}
	t.open(dir)
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && entry.Type() != fs.ModeSymlink {
			if _, harmless := Settings(path); !harmless || isPrivate(path, entry) {
				t.Hidden = append(slices.Clip(t.Hidden), path)
			}
		}
		return nil
	})
}

// program opens a program or script, its installation and its interpreter.
func (t *tools) program(name string) {
	for _, file := range t.follow(name) {
		open := t.opens(file)
		t.open(file)
		// A virtual environment's Python is a link, and goes by where that lies.
		for _, dir := range t.follow(filepath.Dir(name)) {
			if !t.opens(dir) && exists(filepath.Dir(dir), "pyvenv.cfg") {
				t.installation(dir)
			}
		}
		if open {
			return
		}
		t.installation(filepath.Dir(file))
		if next := shebang(file); executable(next) {
			t.program(next)
		}
	}
}

// commandLine opens the programs and scripts among args, also within a shell's
// script. Other files that they name stay closed.
func (t *tools) commandLine(path, args []string) {
	interpreted := false
	for i, arg := range args {
		if i > 0 && interpreted && args[i-1] == "-c" {
			t.commandLine(path, shellWords(arg))
		}
		places := []string{arg}
		if i == 0 && !strings.Contains(arg, "/") { // it may be newer than the worker
			for _, dir := range path {
				places = append(places, filepath.Join(dir, arg))
			}
		}
		for _, file := range slices.DeleteFunc(places, func(place string) bool { return !filepath.IsAbs(place) }) {
			if executable(file) || regular(file, fs.ModePerm) && (interpreted || slices.Contains(scriptTypes, filepath.Ext(file))) {
				t.program(file)
			}
		}
		name := strings.TrimRight(filepath.Base(arg), "0123456789.")
		interpreted = arg == "." || slices.Contains(interpreters, name) || interpreted && strings.HasPrefix(arg, "-")
	}
}

// shellWords splits a script at blanks, operators and quotes, but not within quotes.
func shellWords(script string) (words []string) {
	for script != "" {
		ends := " \t\r\n;&|()<>\"'"
		if quote := script[:1]; quote == `"` || quote == "'" {
			script, ends = script[1:], quote
		}
		n := strings.IndexAny(script+ends, ends)
		if n > 0 {
			words = append(words, script[:n])
		}
		if script = script[n:]; script != "" && (len(ends) == 1 || script[0] != '"' && script[0] != '\'') {
			script = script[1:]
		}
	}
	return words
}

func executable(file string) bool { return regular(file, 0o111) }

func regular(file string, anyOf fs.FileMode) bool {
	info, err := os.Stat(file)
	return err == nil && info.Mode().IsRegular() && info.Mode()&anyOf != 0
}

// shebang returns the interpreter that a script names, or "".
func shebang(script string) string {
	f, err := os.Open(script)
	if err != nil {
		return ""
	}
	defer func() { _ = f.Close() }()
	head := make([]byte, 256) // as much as the kernel reads
	n, _ := f.Read(head)
	line, ok := bytes.CutPrefix(head[:n], []byte("#!"))
	if words := bytes.Fields(line); ok && len(words) > 0 {
		return string(words[0])
	}
	return ""
}
