package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// In the tables, a file is executable if a "*" follows its name, and a link if "->" does.
func TestWhatProgramsOpen(t *testing.T) {
	for name, c := range map[string]struct{ path, command, open, closed string }{
		"the home on the PATH": {path: ".", open: "tool*", closed: ".netrc .ssh/id"},
		"a folder above it":    {path: "..", closed: ".netrc ../other/.netrc"},
		"~/bin":                {path: "bin", open: "bin/tool* bin/lib.sh", closed: "lib/notes share/notes"},
		"a link to a key":      {path: "bin", closed: ".ssh/id bin/key->../.ssh/id"},
		"cargo":                {path: ".cargo/bin", open: ".cargo/bin/cargo*", closed: ".cargo/credentials.toml .cargo/config.toml"},
		"GOPATH":               {path: "go/bin", open: "go/bin/lint*", closed: "go/src/app/main.go go/pkg/mod/private"},
		"GOROOT":               {path: "sdk/go/bin", open: "sdk/go/bin/go* sdk/go/pkg/tool/vet* sdk/go/src/fmt/print.go", closed: "sdk/key"},
		"node":                 {path: "node/bin", open: "node/bin/node* node/lib/node_modules/npm/cli.js", closed: "node/etc/npmrc"},
		"a project's bin":      {path: "app/bin", open: "app/bin/rails*", closed: "app/.git/config app/lib/app.rb"},
		"pipx and uv": {
			path: ".local/bin",
			open: ".local/lib/site .local/share/env/bin/poetry* .local/share/env/lib/poetry.py .local/share/py/bin/python* .local/share/py/lib/os.py " +
				".local/bin/poetry->../share/env/bin/poetry .local/share/env/bin/python->../../py/bin/python",
			closed: ".local/share/keyrings/login .local/state/muster/key",
		},
		"an npm package": {path: "n/node_modules/.bin", open: "n/node_modules/a/cli.js* n/node_modules/b/index.js n/node_modules/.bin/a->../a/cli.js", closed: "n/.npmrc"},
		"a program":      {command: "~/tools/fixer|--config|~/tools/token", open: "tools/fixer*", closed: "tools/token"},
		"a script":       {command: "python3|-u|~/fixer|~/token", open: "fixer", closed: "token"},
		"a virtual environment": {
			command: "~/app/.venv/bin/python",
			open:    "py/bin/python* py/lib/os.py app/.venv/pyvenv.cfg app/.venv/lib/dep.py app/.venv/bin/python->../../../py/bin/python", closed: "app/.env",
		},
		"a shell's words": {command: `sh|-c|cd x && sh "~/fix" <~/token; cat ~/key|~/key`, open: "fix", closed: "token key"},
	} {
		t.Run(name, func(t *testing.T) {
			home := filepath.Join(resolve(t.TempDir())[0], "user")
			open, closed := plant(t, home, c.open), plant(t, home, c.closed)
			path := filepath.Join(home, c.path)
			if c.path == "" {
				path = ""
			}
			p := New(Kernel{Mode: Files}, Host{Home: home, Path: path}).Running("", strings.Split(strings.ReplaceAll(c.command, "~", home), "|")...)
			for want, files := range map[bool][]string{true: open, false: closed} {
				for _, file := range resolve(files...) {
					if p.opens(file) != want {
						t.Errorf("that %s is open is %t", file, !want)
					}
				}
			}
		})
	}
}

func TestAnOpenedFolderLeavesOutWhatIsHidden(t *testing.T) {
	dir := t.TempDir()
	files := plant(t, dir, "a/file a/b/file a/b/data/key a/link->b/data")
	parts := without(dir, []string{filepath.Join(dir, "a/b/data")})
	for i, want := range []bool{true, true, false, false} {
		if within(files[i], parts...) != want {
			t.Errorf("that %s is open is %t", files[i], !want)
		}
	}
}

func TestPeoplesOwnFilesAreNoAddOns(t *testing.T) {
	root := resolve(t.TempDir())[0]
	open := plant(t, root, "chrome/chrome* jdk/lib/modules")
	closed := plant(t, root, "app/.git/config app/.env git/team/api.git/HEAD git/team/api.git/objects/a fleet/w1.url")
	_ = filepath.WalkDir(root, func(path string, _ fs.DirEntry, _ error) error { return os.Chmod(path, 0o755) })
	closed = append(closed, plant(t, root, "chrome/key")...)
	parts := without(root, personalParts([]string{root}, []string{root, root + "/fleet", root + "/jdk/lib"}))
	for _, file := range slices.Concat(open, closed) {
		if want := slices.Contains(open, file); within(file, parts...) != want {
			t.Errorf("that %s is open is %t", file, !want)
		}
	}
}

func TestSettingsAboveAWorktreeOpenUnlessTheyHoldACredential(t *testing.T) {
	home := resolve(t.TempDir())[0]
	files := plant(t, home, ".npmrc state/muster/file")
	for text, want := range map[string]bool{
		"registry=https://r.invalid/": true, "//r.invalid/:_authToken=x": false, "_auth=x": false, "registry=https://u:p@r.invalid/": false,
	} {
		if err := os.WriteFile(files[0], []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if p := (Policy{Kernel: Kernel{Mode: Files}}).Beneath(filepath.Dir(files[1])); within(files[0], p.Read...) != want {
			t.Errorf("that %q is open is %t", text, !want)
		}
	}
}

func plant(t *testing.T, dir, files string) (paths []string) {
	t.Helper()
	for file := range strings.FieldsSeq(files) {
		name, target, isLink := strings.Cut(file, "->")
		path, mode := filepath.Join(dir, strings.TrimSuffix(name, "*")), os.FileMode(0o600)
		if strings.HasSuffix(name, "*") {
			mode = 0o700
		}
		err := os.MkdirAll(filepath.Dir(path), 0o700)
		if err == nil && isLink {
			err = os.Symlink(target, path)
		} else if err == nil {
			err = os.WriteFile(path, nil, mode)
		}
		if err != nil {
			t.Fatal(err)
		}
		paths = append(paths, path)
	}
	return paths
}

func TestAnInstallationsSettingsOpenUnlessTheyHoldACredential(t *testing.T) {
	prefix := resolve(t.TempDir())[0]
	files := plant(t, prefix, "etc/gitconfig etc/npmrc bin/git* lib/libz.so")
	for i, text := range []string{"# No secrets here\n[http]\nsslVerify = true\n", "_authToken = x\n"} {
		if err := errors.Join(os.WriteFile(files[i], []byte(text), 0o644), os.Chmod(files[i], 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	if p := New(Kernel{Mode: Files}, Host{Path: prefix + "/bin"}); !p.opens(files[0]) || p.opens(files[1]) {
		t.Errorf("open are %q, less %q", p.Read, p.Hidden)
	}
}
