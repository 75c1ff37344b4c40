package runner

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// allowed are the variables that every run sees. They are listed by name,
// because a prefix such as GO or NPM_ also matches keys and tokens.
var allowed = slices.Concat(
	strings.Fields(`PATH HOME USER LOGNAME SHELL TERM TMPDIR TZ LANG LANGUAGE
		LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_MONETARY LC_NUMERIC LC_TIME`),
	// Proxies and certificates.
	strings.Fields(`HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy
		SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS
		GIT_SSL_CAINFO PIP_CERT CARGO_HTTP_CAINFO NIX_SSL_CERT_FILE`),
	// Toolchains.
	strings.Fields(`GOROOT GOPATH GOCACHE GOMODCACHE GOFLAGS GOTOOLCHAIN GOPROXY GONOPROXY
		GOPRIVATE GOSUMDB GONOSUMDB CGO_ENABLED
		CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN RUSTUP_DIST_SERVER
		NVM_DIR VOLTA_HOME PNPM_HOME COREPACK_HOME NPM_CONFIG_REGISTRY npm_config_registry
		COREPACK_NPM_REGISTRY COREPACK_INTEGRITY_KEYS YARN_NPM_REGISTRY_SERVER CHROME_BIN PUPPETEER_EXECUTABLE_PATH
		PYENV_ROOT PYENV_VERSION PIP_INDEX_URL PIP_EXTRA_INDEX_URL PIP_FIND_LINKS UV_DEFAULT_INDEX UV_INDEX_URL
		JAVA_HOME DOTNET_ROOT GEM_HOME GEM_PATH RBENV_ROOT ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR
		CC CXX PKG_CONFIG_PATH LD_LIBRARY_PATH SDKROOT DEVELOPER_DIR
		CHROME_PATH FIREFOX_BIN MAVEN_HOME M2_HOME GRADLE_HOME ANT_HOME ANDROID_HOME ANDROID_SDK_ROOT ANDROID_NDK_HOME
		BUN_CONFIG_REGISTRY YARN_REGISTRY pnpm_config_registry PIP_TRUSTED_HOST UV_INDEX UV_EXTRA_INDEX_URL
		GOEXPERIMENT GOINSECURE CONDA_PREFIX LOCALE_ARCHIVE`),
	// Where compilers find libraries, as conda and Nix say it.
	strings.Fields(`CFLAGS CXXFLAGS CPPFLAGS LDFLAGS CGO_CFLAGS CGO_CXXFLAGS CGO_LDFLAGS RUSTFLAGS CMAKE_PREFIX_PATH
		CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH NIX_CFLAGS_COMPILE NIX_LDFLAGS`),
)

// Environ returns the part of the worker's environment that every run may see:
// the basics, and the settings of proxies, certificates and toolchains.
func Environ(worker []string) []string { return Pick(worker, allowed...) }

// Pick returns the named variables of env, and no others.
func Pick(env []string, names ...string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.Contains(names, name)
	})
}

// Getenv returns the last value that env gives the name, or "".
func Getenv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// distinct returns env with only the last value of each name. Given two,
// a shell takes the last, but git, Node and Python take the first.
func distinct(env []string) []string {
	seen := make(map[string]bool, len(env))
	kept := make([]string, 0, len(env))
	for _, entry := range slices.Backward(env) {
		name, _, _ := strings.Cut(entry, "=")
		if !seen[name] {
			seen[name] = true
			kept = append(kept, entry)
		}
	}
	slices.Reverse(kept)
	return kept
}

// LookPath returns the absolute path of a program, looking on the PATH in env
// unless the name holds a slash. It skips relative folders on the PATH, so that
// a repository cannot supply the program. If there is no such program on the
// PATH, the error matches [exec.ErrNotFound].
func LookPath(program string, env []string) (string, error) {
	return lookPath(program, env, "")
}

func lookPath(program string, env []string, dir string) (string, error) {
	if strings.Contains(program, "/") {
		if !filepath.IsAbs(program) {
			program = filepath.Join(dir, program)
		}
		path, err := filepath.Abs(program)
		if err != nil {
			return "", fmt.Errorf("find %s: %w", program, err)
		}
		return exec.LookPath(path)
	}
	for _, folder := range filepath.SplitList(Getenv(env, "PATH")) {
		if !filepath.IsAbs(folder) {
			continue
		}
		if path, err := exec.LookPath(filepath.Join(folder, program)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("find %q: %w", program, exec.ErrNotFound)
}
