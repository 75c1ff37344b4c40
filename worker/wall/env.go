package wall

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/muster/muster/worker/sandbox"
)

// direct are the names of a command's own machine, for which tools must not ask the proxy.
func direct() []string {
	names := []string{"localhost", "127.0.0.1", "0.0.0.0", "::1", sandbox.Address.String()}
	if name, err := os.Hostname(); err == nil {
		names = append(names, name)
	}
	return names
}

// Point returns env with the usual tools pointed at the proxy, in place of the worker's
// own. It returns env as it is if the wall is lifted, or was not made by New.
func (w Wall) Point(env []string) []string {
	if w.lifted || w.network == nil {
		return env
	}
	options := map[string]string{}
	env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, value, _ := strings.Cut(entry, "=")
		options[name] = value + " "
		return strings.EqualFold(name, "ALL_PROXY")
	})
	for name := range strings.FieldsSeq("HTTP_PROXY HTTPS_PROXY http_proxy https_proxy YARN_HTTP_PROXY YARN_HTTPS_PROXY") {
		env = append(env, fmt.Sprintf("%s=http://127.0.0.1:%d", name, Port))
	}
	own := strings.Join(direct(), ",") + ",.localhost,127.0.0.0/8"
	env = append(env, "NO_PROXY="+own, "no_proxy="+own, "NODE_USE_ENV_PROXY=1")
	// These tools look at the system properties alone. They get no list of hosts, since
	// their scripts may take its | for the shell's.
	options["MAVEN_OPTS"] += "-Daether.connector.http.useSystemProperties=true "
	for name := range strings.FieldsSeq("MAVEN_OPTS GRADLE_OPTS ANT_OPTS SBT_OPTS") {
		env = append(env, name+"="+options[name]+"-D"+strings.Join(javaProxy(), " -D"))
	}
	// Every JVM announces this variable on its standard error, which fails tests that read a child's.
	if given := options["JAVA_TOOL_OPTIONS"]; given != "" {
		env = append(env, "JAVA_TOOL_OPTIONS="+given+"-D"+strings.Join(w.Java(), " -D"))
	}
	return env
}

// Java returns the properties, as name=value, that point Java at the proxy, or none if Point does nothing.
func (w Wall) Java() []string {
	if w.lifted || w.network == nil {
		return nil
	}
	return append(javaProxy(), "http.nonProxyHosts="+strings.Join(direct(), "|")+"|[::1]|127.*|*.localhost")
}

func javaProxy() []string {
	port := strconv.Itoa(Port)
	return []string{"http.proxyHost=127.0.0.1", "http.proxyPort=" + port, "https.proxyHost=127.0.0.1", "https.proxyPort=" + port}
}
