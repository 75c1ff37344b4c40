package git

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

// maxWatched is the most bytes of a hook or a configuration file that a fingerprint reads.
const maxWatched = 1 << 20

// replaced is what a fingerprint has in place of a git directory that is gone, or is a link or a file.
const replaced = "the git directory itself"

// steering lists the files of a git directory, beside its hooks and settings,
// that make git read another repository's or apply a filter.
var steering = []string{"commondir", "config.worktree", "info/attributes", "objects/info/alternates"}

// harmless matches the settings, as "name=value", that start no program and redirect nothing.
var harmless = regexp.MustCompile(`^(` +
	`(user|author|committer)\.(name|email)|(advice|color|column|gui|index|rerere|status)\.[a-z0-9.]+|` +
	`core\.(abbrev|autocrlf|checkstat|commentchar|eol|filemode|ignorecase|logallrefupdates|longpaths|precomposeunicode|` +
	`quotepath|repositoryformatversion|safecrlf|symlinks|untrackedcache|whitespace)|` +
	`branch\.[^=]+\.(description|merge|rebase|vscode-merge-base)|diff\.(algorithm|context|renames)|gc\.(auto|autodetach)|` +
	`init\.defaultbranch|maintenance\.auto|merge\.(conflictstyle|ff)|pull\.(ff|rebase)|push\.(autosetupremote|default)|` +
	`rebase\.auto(squash|stash)|safe\.directory|lfs\.repositoryformatversion|submodule\.[^=]+\.(active|url))=|` +
	`^((commit|tag)\.gpgsign=false|core\.(bare|fsmonitor)=false|core\.pager=cat|branch\.[^=]+\.remote=(\.|origin)|` +
	`core\.hookspath=\.husky(/_)?)$`) // as npm install leaves it in a project with husky

// A fingerprint is what in a git directory could make git start a program or talk
// to another remote, by a name for people to read. Its values are hashes, since
// a setting may hold a token.
type fingerprint map[string]string

// takeFingerprint starts git only if there is a configuration file other than the
// one given, and then outside any repository. What cannot be read counts as a change.
func takeFingerprint(ctx context.Context, dir, usualConfig string) (fingerprint, error) {
	if info, err := os.Lstat(dir); err != nil || !info.IsDir() {
		return fingerprint{replaced: "yes"}, nil //nolint:nilerr // what cannot be read has changed
	}
	s := fingerprint{}
	for _, name := range steering {
		path := filepath.Join(dir, name)
		if _, mark := readWatched(path); mark != "" && (name == "commondir" || !emptyFile(path)) {
			s["file "+name] = mark
		}
	}
	hooks := filepath.Join(dir, "hooks")
	if info, err := os.Lstat(hooks); err == nil && !info.IsDir() {
		_, s["file hooks"] = readWatched(hooks)
	} else if entries, err := os.ReadDir(hooks); err != nil && !errors.Is(err, fs.ErrNotExist) {
		s["file hooks"] = "unreadable"
	} else {
		for _, entry := range entries {
			text, mark := readWatched(filepath.Join(hooks, entry.Name()))
			if !strings.HasSuffix(entry.Name(), ".sample") && !lfsHook.MatchString(text) {
				s["hook "+entry.Name()] = mark
			}
		}
	}
	config := filepath.Join(dir, "config")
	text, mark := readWatched(config)
	if mark == "" || text == usualConfig && text != "" || emptyFile(config) {
		return s, nil
	}
	settings, err := parseConfig(ctx, text)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil || text == "" {
		s["file config"] = mark
	}
	for _, setting := range settings {
		line := setting.name + "=" + setting.value
		if !harmless.MatchString(line) && !slices.Contains(lfsSettings, line) {
			name := "setting " + withoutURL(setting.name)
			s[name] = hash(s[name] + line)
		}
	}
	return s, nil
}

// emptyFile reports whether a plain file says nothing, as `git config --unset` can leave one.
func emptyFile(name string) bool {
	info, err := os.Lstat(name)
	return err == nil && info.Mode().IsRegular() && info.Size() == 0
}

// readWatched returns the text of a plain file, and a mark that stands for its
// content and executable bit. The mark is empty if nothing has that name.
func readWatched(name string) (text, mark string) {
	if target, err := os.Readlink(name); err == nil {
		return "", hash("link " + target)
	}
	file, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return "", ""
	} else if err != nil {
		return "", "unreadable"
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return "", "unreadable"
	}
	if info.Size() > maxWatched {
		changed, _ := lstamp(name) // a zero stamp differs too
		return "", fmt.Sprint(changed)
	}
	content, err := io.ReadAll(io.LimitReader(file, maxWatched))
	if err != nil {
		return "", "unreadable"
	}
	return string(content), hash(fmt.Sprint(info.Mode()&0o111 != 0, " ", string(content)))
}

type setting struct{ name, value string }

// parseConfig reads text in the format of git's configuration, and follows no include.
func parseConfig(ctx context.Context, text string) ([]setting, error) {
	git := command{dir: "/", env: append(slices.Clone(sealed), "GIT_DIR="+os.DevNull), stdin: strings.NewReader(text)}
	list, err := git.run(ctx, "config", "--file", "-", "--no-includes", "--null", "--list")
	var settings []setting
	for entry := range strings.SplitSeq(list, "\x00") {
		if name, value, _ := strings.Cut(entry, "\n"); name != "" {
			settings = append(settings, setting{name, value})
		}
	}
	return settings, err
}

// withoutURL shortens a name such as url.https://token@host/.insteadof.
func withoutURL(name string) string {
	if !strings.ContainsAny(name, ":@") {
		return name
	}
	return name[:strings.IndexByte(name, '.')] + ".*" + name[strings.LastIndexByte(name, '.'):]
}

func hash(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// since names what differs from an earlier fingerprint, in order.
func (s fingerprint) since(earlier fingerprint) []string {
	if s[replaced] != earlier[replaced] {
		return []string{replaced}
	}
	differs := map[string]bool{}
	for _, either := range []fingerprint{s, earlier} {
		for name := range either {
			if s[name] != earlier[name] {
				differs[name] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(differs))
}
