package wall

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// direct are the names of a command's own machine, for which tools must not ask the proxy.
func direct() []string {
	names := []string{"localhost", "127.0.0.1", "0.0.0.0", "::1"}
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
	java := fmt.Sprintf("-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=%d -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=%[1]d"+
		" -Dhttp.nonProxyHosts=%s|[::1]|127.*|*.localhost", Port, strings.Join(direct(), "|"))
	return append(env, "NO_PROXY="+own, "no_proxy="+own, "NODE_USE_ENV_PROXY=1",
		"JAVA_TOOL_OPTIONS="+options["JAVA_TOOL_OPTIONS"]+java,
		"MAVEN_OPTS="+options["MAVEN_OPTS"]+"-Daether.connector.http.useSystemProperties=true")
}
