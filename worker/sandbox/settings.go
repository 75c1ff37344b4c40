package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxSettings is the size of the largest file of settings that is opened.
const maxSettings = 1 << 20

var (
	// Versions are the files that choose a toolchain's version for all folders beneath them.
	Versions = strings.Fields(`.python-version .ruby-version .node-version .nvmrc .tool-versions
		rust-toolchain rust-toolchain.toml`)
	// inherited are the files that toolchains look for in every folder above a
	// project. Most give up if they find one and cannot read it.
	inherited = slices.Concat(Versions, strings.Fields(`.cargo/config.toml .cargo/config Cargo.toml
		package.json .npmrc .yarnrc .yarnrc.yml .editorconfig pyproject.toml setup.cfg tox.ini pytest.ini`))
	credentialWords = strings.Fields(`token secret passw passphrase _auth authident authoriz key= key: key"= key": key>`)
)

// MayHoldCredential reports whether a line of a tool's settings looks as if it
// sets one. A comment that says nothing of a value does not.
func MayHoldCredential(line string) bool {
	line = strings.ToLower(strings.Join(strings.Fields(line), ""))
	if strings.HasPrefix(line, "#") && !strings.ContainsAny(line, "=:") {
		return false
	}
	for _, url := range strings.Split(line, "://")[1:] {
		if host, _, _ := strings.Cut(url, "/"); strings.Contains(host, "@") {
			return true
		}
	}
	return slices.ContainsFunc(credentialWords, func(word string) bool { return strings.Contains(line, word) })
}

// Settings returns a plain file's text, unless it may hold a credential.
func Settings(file string) (text string, harmless bool) {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > maxSettings {
		return "", false
	}
	content, err := os.ReadFile(file)
	if err != nil || slices.ContainsFunc(strings.Split(string(content), "\n"), MayHoldCredential) {
		return "", false
	}
	return string(content), true
}

// Beneath returns p with the toolchains' settings in the folders above dir,
// unless they may hold a credential. On a machine, nothing is above a worktree.
func (p Policy) Beneath(dir string) Policy {
	real := resolve(dir)
	if p.Mode != Files || real == nil {
		return p
	}
	for dir = real[0]; dir != "/"; {
		dir = filepath.Dir(dir)
		if info, err := os.Stat(dir); err != nil || info.Mode()&0o002 != 0 { // anyone could put a link there
			continue
		}
		for _, name := range inherited {
			if _, harmless := Settings(filepath.Join(dir, name)); harmless {
				p = p.Reading(filepath.Join(dir, name))
			}
		}
	}
	return p
}
