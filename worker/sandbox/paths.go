package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// maxLinks is the most links that the kernel follows in one path.
const maxLinks = 40

// resolve returns the absolute paths that exist, without links.
func resolve(paths ...string) (real []string) {
	for _, path := range paths {
		if path, _, ok := trace(path); ok {
			real = append(real, path)
		}
	}
	return real
}

// trace returns an absolute path without links, and the links that led there.
func trace(path string) (real string, links []Mount, ok bool) {
	if !filepath.IsAbs(path) {
		return "", nil, false
	}
	real = "/"
	for rest := path; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(strings.TrimLeft(rest, "/"), "/")
		next := filepath.Join(real, name)
		info, err := os.Lstat(next)
		if err != nil {
			return "", nil, false
		}
		if info.Mode().Type() != fs.ModeSymlink {
			real = next
			continue
		}
		target, err := os.Readlink(next)
		if err != nil || len(links) == maxLinks {
			return "", nil, false
		}
		links = append(links, Mount{Kind: Link, Target: next, Source: target})
		if rest = target + "/" + rest; filepath.IsAbs(target) {
			real = "/"
		}
	}
	return real, links, true
}

// within reports whether path is one of dirs, or lies beneath one.
func within(path string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool {
		rest, ok := strings.CutPrefix(path, dir)
		return ok && dir != "" && (rest == "" || rest[0] == '/' || dir == "/")
	})
}

// holds reports whether one of paths is dir, or lies beneath it.
func holds(dir string, paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return within(path, dir) })
}

func exists(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func parents(paths []string) (dirs []string) {
	for _, path := range paths {
		dirs = append(dirs, filepath.Dir(path))
	}
	return dirs
}

// without returns the paths that together cover all of path but what is hidden,
// since Landlock cannot make an exception to a rule.
func without(path string, hidden []string) (parts []string) {
	if !holds(path, hidden) {
		return []string{path}
	}
	if slices.Contains(hidden, path) {
		return nil
	}
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if entry.Type() != fs.ModeSymlink { // a rule would open its target
			parts = append(parts, without(filepath.Join(path, entry.Name()), hidden)...)
		}
	}
	return parts
}
