package side

import (
	"cmp"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"github.com/muster/muster/git"
	"github.com/muster/muster/worker/runner"
)

// installed says where, under the user's home, the toolchains look for
// themselves. A run has a home of its own, so it has to be told.
var installed = map[string]string{
	"RUSTUP_HOME":     ".rustup",
	"PYENV_ROOT":      ".pyenv",
	"PYTHONUSERBASE":  ".local",
	"RBENV_ROOT":      ".rbenv",
	"NVM_DIR":         ".nvm",
	"VOLTA_HOME":      ".volta",
	"ASDF_DATA_DIR":   ".asdf",
	"MISE_DATA_DIR":   ".local/share/mise",
	"MISE_CONFIG_DIR": ".config/mise",
}

// toolVariables name further folders and files that toolchains read.
var toolVariables = strings.Fields(`GOROOT JAVA_HOME DOTNET_ROOT GEM_HOME GEM_PATH ASDF_DIR COREPACK_HOME
	LD_LIBRARY_PATH PKG_CONFIG_PATH CC CXX SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE
	NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO PIP_CERT CARGO_HTTP_CAINFO`)

// toolPaths returns where the user's toolchains are, beside the PATH.
func toolPaths(workerEnv []string) (paths []string) {
	for name, dir := range installations(workerEnv) {
		if name == "PYTHONUSERBASE" { // the rest of ~/.local is the user's data
			dir = filepath.Join(dir, "lib")
		}
		paths = append(paths, dir)
	}
	for _, name := range toolVariables {
		paths = append(paths, filepath.SplitList(runner.Getenv(workerEnv, name))...)
	}
	return paths
}

// installations returns the folders of the toolchains that are installed, by variable.
func installations(workerEnv []string) map[string]string {
	dirs := map[string]string{}
	for name, usual := range installed {
		dir := cmp.Or(runner.Getenv(workerEnv, name), filepath.Join(runner.Getenv(workerEnv, "HOME"), usual))
		if _, err := os.Stat(dir); err == nil && filepath.IsAbs(dir) {
			dirs[name] = dir
		}
	}
	return dirs
}

// caches says where, under a side's cache of a project, the toolchains keep
// what they download and build.
var caches = map[string]string{
	"XDG_CACHE_HOME":   "xdg",
	"GOCACHE":          "go-build",
	"GOPATH":           "go",
	"GOMODCACHE":       "go/pkg/mod",
	"npm_config_cache": "npm",
	"PNPM_HOME":        "pnpm",
	"CARGO_HOME":       "cargo",
}

// toolEnv returns the allowed part of the worker's environment, with the
// user's toolchains and these caches.
func toolEnv(workerEnv []string, cache string) []string {
	env := runner.Environ(workerEnv)
	for i, entry := range env {
		// Without its password, a network's proxy would let nothing out.
		if name, _, _ := strings.Cut(entry, "="); !strings.HasSuffix(strings.ToUpper(name), "_PROXY") {
			env[i] = withoutLogins(entry)
		}
	}
	env = append(env, "npm_config_audit=false", "npm_config_update_notifier=false") // each waits for the registry
	for name, dir := range installations(workerEnv) {
		env = append(env, name+"="+dir)
	}
	for name, dir := range caches {
		env = append(env, name+"="+filepath.Join(cache, dir))
	}
	return env
}

var urlLogin = regexp.MustCompile(`://[^/\s]*@`)

// withoutLogins drops the user and password from each registry's URL in text.
func withoutLogins(text string) string { return urlLogin.ReplaceAllString(text, "://") }

// resetHome clears the git settings that an earlier run left in a private home,
// and copies in the user's choice of toolchains.
func resetHome(home string, workerEnv []string) error {
	theirs := runner.Getenv(workerEnv, "HOME")
	config := cmp.Or(runner.Getenv(workerEnv, "XDG_CONFIG_HOME"), filepath.Join(theirs, ".config"))
	if runtime.GOOS == "darwin" {
		config = filepath.Join(theirs, "Library", "Application Support")
	}
	root, err := os.OpenRoot(home) // follows no link out of it
	if err != nil {
		return err
	}
	defer root.Close()
	for name, source := range map[string]string{
		".gitconfig":     "",
		".config/git":    "",
		".tool-versions": filepath.Join(theirs, ".tool-versions"),
		"go.env":         cmp.Or(runner.Getenv(workerEnv, "GOENV"), filepath.Join(config, "go", "env")),
	} {
		if _, err := root.Lstat(name); !errors.Is(err, fs.ErrNotExist) && root.RemoveAll(name) != nil {
			// A run made the home unusable; nothing in it is needed.
			if err := errors.Join(git.Discard(home), os.Mkdir(home, 0o700)); err != nil {
				return err
			}
			return resetHome(home, workerEnv)
		}
		if content, err := os.ReadFile(source); err == nil && filepath.IsAbs(source) {
			if err := root.WriteFile(name, []byte(withoutLogins(string(content))), 0o600); err != nil {
				return err
			}
		}
	}
	return nil
}

// goModules returns the user's module cache as a GOPROXY.
func goModules(workerEnv []string) *url.URL {
	usual := filepath.Join(runner.Getenv(workerEnv, "HOME"), "go")
	gopath := append(filepath.SplitList(runner.Getenv(workerEnv, "GOPATH")), usual)[0]
	cache := cmp.Or(runner.Getenv(workerEnv, "GOMODCACHE"), filepath.Join(gopath, "pkg", "mod"))
	return &url.URL{Scheme: "file", Path: filepath.Join(cache, "cache", "download")}
}
