package side

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/muster/muster/git"
	"github.com/muster/muster/worker/sandbox"
)

// Files in a command's home.
const (
	goSettings    = "go.env"
	mavenSettings = ".m2/settings.xml"
	// pnpmSettings is for pnpm before version 11, whose variables npm would complain of.
	pnpmSettings = ".config/pnpm/rc"
)

var (
	// lineSettings have a setting on each line, and wholeSettings cannot be cut.
	lineSettings  = strings.Fields(`.npmrc .yarnrc`)
	wholeSettings = strings.Fields(`.yarnrc.yml .bunfig.toml .config/pip/pip.conf .pip/pip.conf .config/uv/uv.toml
		.cargo/config.toml .condarc .gemrc`)
	systemSettings = strings.Fields(`/etc/pip.conf /etc/npmrc /usr/etc/npmrc /usr/local/etc/npmrc /etc/uv/uv.toml`)

	// registryVariable matches the name of a variable whose value names registries.
	registryVariable = regexp.MustCompile(`(?i)^GO(PROXY|SUMDB)$|REGISTRY|INDEX|FIND_LINKS|MIRROR|DIST_SERVER`)
	webAddress       = regexp.MustCompile(`https?://[^\s"'<>,|]+`)
	// proxySetting matches a line that would lead a tool past the wall's proxy, to one that it cannot reach.
	proxySetting = regexp.MustCompile(`(?im)^\s*"?(https?|no)?[-_]?proxy"?[\s=:].*\n?`)
	comment      = regexp.MustCompile(`(?m)^\s*[#;].*|(?s:<!--.*?-->)|\b(xmlns|xsi)[\w:]*="[^"]*"`)
	mavenMirrors = regexp.MustCompile(`(?s)<mirrors>.*</mirrors>`)
	// authoritySetting matches a line that names a file of certificates, as a company's registry needs.
	authoritySetting = regexp.MustCompile(
		`(?im)^\s*"?(?:cafile|(?:https)?cafilepath|cainfo|cert|ssl_verify|:ssl_ca_cert)"?[\s=:]+["']?([~/][^"'\r\n]*)`)
	defaultBranch = regexp.MustCompile(`(?im)^\s*defaultBranch\s*=\s*"?[\w./-]+"?`)
)

func readText(name string) string {
	if !filepath.IsAbs(name) {
		return ""
	}
	text, _ := os.ReadFile(name) // most are missing
	return string(text)
}

// gitSettings are what tests that make a repository of their own rely on: someone to commit as, and the branch's name.
func (p person) gitSettings() string {
	if line := defaultBranch.FindString(readText(p.own(".gitconfig")) + readText(p.own(".config/git/config"))); line != "" {
		return git.RunIdentity + "[init]\n" + line + "\n"
	}
	return git.RunIdentity
}

// basicFiles returns git's settings and the person's choice of toolchains, by their names in a command's home.
func (p person) basicFiles() map[string]string {
	goEnv := p.own(".config/go/env")
	if runtime.GOOS == "darwin" {
		goEnv = p.own("Library/Application Support/go/env")
	}
	return map[string]string{
		".gitconfig":     p.gitSettings(),
		".tool-versions": readText(p.own(".tool-versions")),
		goSettings:       withoutLogins(readText(cmp.Or(p.get("GOENV"), goEnv))),
	}
}

// machineFiles returns the person's settings without their credentials, by their paths on a machine.
func (p person) machineFiles(home string) map[string]string {
	settings := p.basicFiles()
	for _, name := range lineSettings {
		lines := slices.Collect(strings.Lines(withoutLogins(readText(p.own(name)))))
		settings[name] = strings.Join(slices.DeleteFunc(lines, sandbox.MayHoldCredential), "")
	}
	for _, name := range wholeSettings {
		if text := withoutLogins(readText(p.own(name))); !slices.ContainsFunc(strings.Split(text, "\n"), sandbox.MayHoldCredential) {
			settings[name] = text
		}
	}
	if mirrors := mavenMirrors.FindString(comment.ReplaceAllString(readText(p.own(mavenSettings)), "")); mirrors != "" {
		settings[mavenSettings] = "<settings>" + withoutLogins(mirrors) + "</settings>\n"
	}
	settings[pnpmSettings] = "store-dir=" + filepath.Join(home, pnpmStore) + "\n"

	files := map[string]string{}
	for name, text := range settings {
		if text != "" {
			files[filepath.Join(home, name)] = proxySetting.ReplaceAllString(text, "")
		}
	}
	for _, name := range sandbox.Versions { // which tools look for above the worktree
		if text, harmless := sandbox.Settings(p.own(name)); harmless {
			files[filepath.Join(sandbox.Top, name)] = text
		}
	}
	return files
}

// registries returns the addresses that the person's variables and settings name for packages.
func (p person) registries() (addresses []string) {
	for _, entry := range p {
		if name, value, _ := strings.Cut(entry, "="); strings.Contains(value, "://") && registryVariable.MatchString(name) {
			addresses = append(addresses, addressesIn(value)...)
		}
	}
	for _, text := range p.packageSettings() {
		addresses = append(addresses, addressesIn(text)...)
	}
	return addresses
}

// packageSettings returns the texts that tell the person's package managers where to go.
func (p person) packageSettings() (texts []string) {
	for _, name := range slices.Concat(lineSettings, wholeSettings, []string{mavenSettings}) {
		texts = append(texts, readText(p.own(name)))
	}
	for _, name := range systemSettings {
		texts = append(texts, readText(name))
	}
	return append(texts, p.basicFiles()[goSettings])
}

// authorities returns the files of certificates that those settings name, unless they hold a key too.
func (p person) authorities() (files []string) {
	for _, found := range authoritySetting.FindAllStringSubmatch(strings.Join(p.packageSettings(), "\n"), -1) {
		file := p.expand(strings.TrimSpace(found[1]))
		if text := readText(file); strings.Contains(text, "CERTIFICATE-") && !strings.Contains(text, "PRIVATE KEY") {
			files = append(files, file)
		}
	}
	return files
}

// addressesIn returns those in a tool's settings, but for comments and proxies.
func addressesIn(settings string) []string {
	return webAddress.FindAllString(proxySetting.ReplaceAllString(comment.ReplaceAllString(settings, ""), ""), -1)
}

// resetHome is for a home that is a plain folder. It clears the git settings that
// an earlier run left there, and writes the basic files.
func (p person) resetHome(home string) error {
	root, err := os.OpenRoot(home) // follows no link out of it
	if err != nil {
		return err
	}
	defer root.Close()
	files := p.basicFiles()
	files[".config/git"] = ""
	for name, text := range files {
		if _, err := root.Lstat(name); !errors.Is(err, fs.ErrNotExist) && root.RemoveAll(name) != nil {
			// A run made the home unusable; nothing in it is needed.
			if err := errors.Join(git.Discard(home), os.Mkdir(home, 0o700)); err != nil {
				return err
			}
			return p.resetHome(home)
		}
		if text != "" {
			if err := root.WriteFile(name, []byte(text), 0o600); err != nil {
				return err
			}
		}
	}
	return nil
}
