package side

import (
	"cmp"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/muster/muster/worker/layer"
	"github.com/muster/muster/worker/runner"
)

// A person is the environment of whoever runs the worker.
type person []string

func (p person) get(name string) string { return runner.Getenv(p, name) }

// expand puts the person's home in place of a ~ that starts a path.
func (p person) expand(path string) string {
	if rest, ok := strings.CutPrefix(path, "~"); ok {
		return filepath.Join(p.get("HOME"), rest)
	}
	return path
}

// own returns where the person has what is usually at that path under their home.
func (p person) own(name string) string {
	for usual, variable := range map[string]string{
		".cache/": "XDG_CACHE_HOME", ".config/": "XDG_CONFIG_HOME", ".local/share/": "XDG_DATA_HOME", ".cargo/": "CARGO_HOME",
	} {
		if rest, ok := strings.CutPrefix(name, usual); ok && filepath.IsAbs(p.get(variable)) {
			return filepath.Join(p.get(variable), rest)
		}
	}
	return filepath.Join(p.get("HOME"), name)
}

// installed says where, under the person's home, the toolchains look for themselves
// and for what they have downloaded. A command whose home is elsewhere has to be told.
var installed = map[string]string{
	"RUSTUP_HOME":              ".rustup",
	"PYENV_ROOT":               ".pyenv",
	"PYTHONUSERBASE":           ".local",
	"RBENV_ROOT":               ".rbenv",
	"NVM_DIR":                  ".nvm",
	"FNM_DIR":                  ".local/share/fnm",
	"VOLTA_HOME":               ".volta",
	"SDKMAN_DIR":               ".sdkman",
	"ASDF_DATA_DIR":            ".asdf",
	"MISE_DATA_DIR":            ".local/share/mise",
	"MISE_CONFIG_DIR":          ".config/mise",
	"UV_PYTHON_INSTALL_DIR":    ".local/share/uv/python",
	"PLAYWRIGHT_BROWSERS_PATH": ".cache/ms-playwright",
	"PUPPETEER_CACHE_DIR":      ".cache/puppeteer",
	"CYPRESS_CACHE_FOLDER":     ".cache/Cypress",
}

// alsoInstalled are found only where the home has the person's own path, as on a machine.
var alsoInstalled = strings.Fields(`.cache/node/corepack .cache/ms-playwright-go .cache/selenium .cache/node-gyp
	.local/share/pnpm .m2/repository .m2/wrapper .gradle/jdks .gradle/wrapper
	.gem/ruby .local/share/gem/ruby .rvm .goenv .nodenv .jenv .ghcup .opam
	.stack/programs .luarocks/lib .luarocks/share .mix/archives .julia/juliaup Android/Sdk`)

// toolVariables name further folders and files that toolchains read.
var toolVariables = strings.Fields(`GOROOT JAVA_HOME DOTNET_ROOT GEM_HOME GEM_PATH ASDF_DIR COREPACK_HOME
	LD_LIBRARY_PATH PKG_CONFIG_PATH CC CXX SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE
	NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO PIP_CERT CARGO_HTTP_CAINFO CHROME_BIN PUPPETEER_EXECUTABLE_PATH
	CHROME_PATH FIREFOX_BIN MAVEN_HOME M2_HOME GRADLE_HOME ANT_HOME ANDROID_HOME ANDROID_SDK_ROOT ANDROID_NDK_HOME
	CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH NIX_SSL_CERT_FILE`)

// toolPaths returns where the person's toolchains are, beside the PATH.
func (p person) toolPaths() (paths []string) {
	for name, dir := range p.installations() {
		if name == "PYTHONUSERBASE" { // the rest of ~/.local is the person's data
			dir = filepath.Join(dir, "lib")
		}
		paths = append(paths, dir)
	}
	for _, name := range alsoInstalled {
		paths = append(paths, p.own(name))
	}
	for _, name := range toolVariables {
		paths = append(paths, filepath.SplitList(p.get(name))...)
	}
	return append(paths, p.authorities()...)
}

// installations returns the folders of the toolchains that are installed, by variable.
func (p person) installations() map[string]string {
	dirs := map[string]string{}
	for name, usual := range installed {
		dir := cmp.Or(p.get(name), p.own(usual))
		if _, err := os.Stat(dir); err == nil && filepath.IsAbs(dir) {
			dirs[name] = dir
		}
	}
	return dirs
}

// cacheVariables say where the toolchains keep what they download and build: in
// the home on a machine, and otherwise in a side's cache of the project.
var cacheVariables = map[string]string{
	"XDG_CACHE_HOME":        ".cache",
	"GOCACHE":               ".cache/go-build",
	"GOPATH":                "go",
	"GOMODCACHE":            "go/pkg/mod",
	"npm_config_cache":      ".npm",
	"PNPM_HOME":             ".local/share/pnpm",
	"pnpm_config_store_dir": pnpmStore,
	"CARGO_HOME":            ".cargo",
}

// pnpmStore has to be named. pnpm would put it in the worktree, to which it cannot link from the home.
const pnpmStore = ".cache/pnpm-store"

var (
	// downloads are the folders of a home that one setup passes on to the next, for other manifests.
	downloads = layer.Filter(strings.Fields(`.cache go/pkg .npm/_cacache .cargo/registry .cargo/git .m2/repository .m2/wrapper
		.gradle/caches .gradle/wrapper .gradle/jdks .bun/install .yarn/berry .nuget/packages .local/share/pnpm .local/share/uv`))
	// installs are all that a setup with secrets passes on of its home.
	installs = append(layer.Filter(strings.Fields(`go/bin .cargo/bin .local/bin .local/lib .gem/ruby .local/share/gem/ruby`)), downloads...)
)

// toolEnv returns the allowed part of the worker's environment, with the
// person's toolchains, and with caches in that folder.
func (p person) toolEnv(caches string) []string {
	env := runner.Environ(p)
	for i, entry := range env {
		// Without its password, a network's proxy would let nothing out.
		if name, _, _ := strings.Cut(entry, "="); !strings.HasSuffix(strings.ToUpper(name), "_PROXY") {
			env[i] = withoutLogins(entry)
		}
	}
	env = append(env,
		"npm_config_audit=false", "npm_config_update_notifier=false", // each waits for the registry
		// A file that is linked from a cache would change with it.
		"UV_LINK_MODE=copy", "pnpm_config_package_import_method=clone-or-copy")
	for name, dir := range p.installations() {
		env = append(env, name+"="+dir)
	}
	for name, dir := range cacheVariables {
		env = append(env, name+"="+filepath.Join(caches, dir))
	}
	return env
}

var urlLogin = regexp.MustCompile(`://[^/\s]*@`)

// withoutLogins drops the user and password from each registry's URL in text.
func withoutLogins(text string) string { return urlLogin.ReplaceAllString(text, "://") }

// goModules returns the person's module cache as a GOPROXY.
func (p person) goModules() *url.URL {
	gopath := append(filepath.SplitList(p.get("GOPATH")), p.own("go"))[0]
	cache := cmp.Or(p.get("GOMODCACHE"), filepath.Join(gopath, "pkg", "mod"))
	return &url.URL{Scheme: "file", Path: filepath.Join(cache, "cache", "download")}
}
