// Package config reads muster.yaml, the routing file and the Starlark policies
// that it names into policy.Settings, and notices when they are edited.
package config

import (
	"os"
	"path/filepath"

	"github.com/muster/muster/policy"
)

// Options are what a program that embeds the lead adds to the files.
type Options struct {
	// Policies holds policies written in Go. A rule names one as custom:NAME.
	Policies map[string]policy.Custom
}

// A Config is the settings in force, and where they came from.
type Config struct {
	Settings *policy.Settings
	Path     string // absolute; empty for the defaults
	Digest   string // of what the files said; empty for the defaults

	files files
	empty bool // muster.yaml holds nothing but comments
}

// A loader reads the files of one configuration.
type loader struct {
	Options
	files files
	// settings is nil for a routing file on its own, whose projects and presets
	// cannot be checked.
	settings *policy.Settings
	// references are checked last, when every name has been read.
	references []func()
}

// Find returns the configuration file that a command should use: the one
// named, else muster.yaml in the current folder, else "" for none.
func Find(named string) string { return FindIn("", named) }

// FindIn is Find for a command that was given in another folder.
func FindIn(dir, named string) string {
	usual := filepath.Join(dir, "muster.yaml")
	if _, err := os.Stat(usual); named == "" && err == nil {
		return usual
	}
	return named
}

// Load reads muster.yaml and the files that it names. An empty path gives the
// defaults. The error lists the mistakes, each with its file and line.
func Load(path string, o Options) (*Config, error) {
	if path == "" {
		return &Config{Settings: policy.Defaults()}, nil
	}
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	return load(path, o, files{})
}

// load leaves in read what it read, even if it fails.
func load(path string, o Options, read files) (*Config, error) {
	root, err := read.open(path)
	if err != nil {
		return nil, err
	}
	l := loader{Options: o, files: read, settings: policy.Defaults()}
	if root.node != nil {
		l.readSettings(root)
	}
	if err := root.doc.err(); err != nil {
		return nil, err
	}
	return &Config{l.settings, path, read.digest(), read, root.node == nil}, nil
}

// LoadRouting reads a routing file on its own. It cannot know whether the
// projects and presets that its rules set exist.
func LoadRouting(path string, o Options) (policy.Routing, error) {
	l := loader{Options: o, files: files{}}
	routing, doc, err := l.routingFile(path)
	if err != nil {
		return routing, err
	}
	return routing, doc.err()
}
