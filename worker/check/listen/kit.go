package listen

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"

	process "github.com/muster/muster/worker/runner"
)

// A kit is what runners prepare a check with.
type kit struct {
	Check
	added  []string
	copied map[string]bool
}

func (k *kit) mkdir(name string) error { return os.Mkdir(filepath.Join(k.Scratch.Host, name), 0o700) }

func (k *kit) inside(name string) string { return path.Join(k.Scratch.Inside, name) }

func (k *kit) set(name, value string) { k.added = append(k.added, name+"="+value) }

// prepend puts a value in front of a variable's own, once.
func (k *kit) prepend(name, value, separator string) {
	if process.Getenv(k.added, name) != "" {
		return
	}
	if own := process.Getenv(k.Env, name); own != "" {
		value += separator + own
	}
	k.set(name, value)
}

// copy puts one of the folders of scripts into the scratch folder, once.
func (k *kit) copy(folder string) error {
	if k.copied[folder] {
		return nil
	}
	k.copied[folder] = true
	source, err := fs.Sub(scripts, "scripts/"+folder)
	if err != nil {
		return err
	}
	return os.CopyFS(filepath.Join(k.Scratch.Host, folder), source)
}

// wrap puts a shell script in front of those of the programs that are on the PATH.
func (k *kit) wrap(script string, programs ...string) error {
	text, err := scripts.ReadFile("scripts/shell/" + script)
	if err != nil {
		return err
	}
	target := filepath.Join(k.Scratch.Host, "bin", "."+script)
	for _, program := range programs {
		if _, missing := process.LookPath(program, k.Env); missing != nil {
			continue
		}
		if !k.copied[script] {
			k.copied[script], err = true, errors.Join(k.copy("shell"), writeProgram(target, text))
		}
		if err == nil {
			err = os.Symlink("."+script, filepath.Join(k.Scratch.Host, "bin", program))
		}
		k.prepend("PATH", k.inside("bin"), ":")
	}
	return err
}

// writeProgram lets no process start meanwhile: a child that had the file open would keep it from being executed.
func writeProgram(name string, text []byte) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(name, text, 0o700)
}

// has reports whether the folder in which the check runs has one of the files, itself or one level down.
func (k *kit) has(names ...string) bool {
	here := os.DirFS(filepath.Join(k.Tree.Host, k.Dir))
	return slices.ContainsFunc(names, func(name string) bool {
		top, _ := fs.Glob(here, name) // the patterns are valid
		below, _ := fs.Glob(here, "*/"+name)
		return len(top)+len(below) > 0
	})
}
