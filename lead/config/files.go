package config

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFile is the most bytes of text that one file may hold.
const maxFile = 256 << 10

// files holds what each file said when it was read, so that Watch sees any edit
// since then, however soon it came.
type files map[string]content

type content struct{ text, problem string }

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func (f files) read(path string) (string, error) {
	c := readContent(path)
	f[path] = c
	if c.problem != "" {
		return "", errors.New(c.problem)
	}
	return c.text, nil
}

// edited reports whether any file now says something else.
func (f files) edited() bool {
	for path, was := range f {
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() && !info.IsDir() {
			continue // A pipe can be read only once.
		}
		if readContent(path) != was {
			return true
		}
	}
	return false
}

func (f files) digest() string {
	var all []byte
	for _, path := range slices.Sorted(maps.Keys(f)) {
		all = append(append(all, f[path].text...), 0)
	}
	return fmt.Sprintf("%x", sha256.Sum256(all))[:16]
}

func readContent(path string) content {
	file, err := os.Open(path)
	if err != nil {
		return content{problem: err.Error() + ": check the path"}
	}
	defer file.Close()
	decoded := transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	data, err := io.ReadAll(io.LimitReader(decoded, maxFile+1))
	if err != nil {
		return content{problem: err.Error()}
	}
	if len(data) > maxFile {
		return content{problem: fmt.Sprintf("%s: larger than the limit of %d KiB", path, maxFile>>10)}
	}
	source := lineEnds.Replace(string(data))
	if i := strings.IndexAny(source, "\x00"+string(utf8.RuneError)); i >= 0 {
		line := lineAt(source, i)
		return content{problem: fmt.Sprintf("%s: line %d: not UTF-8 text: save the file as UTF-8", path, line)}
	}
	return content{text: source}
}

func lineAt(source string, offset int) int { return 1 + strings.Count(source[:offset], "\n") }

// open reads a JSON or YAML file. The value has no node if the file is empty.
func (f files) open(path string) (value, error) {
	source, err := f.read(path)
	if err != nil {
		return value{}, err
	}
	root, err := parse(source)
	if err != nil {
		return value{}, fmt.Errorf("%s: %w", path, err)
	}
	if root != nil && root.kind == null {
		root = nil
	}
	return value{node: root, doc: &document{path: path}}, nil
}
