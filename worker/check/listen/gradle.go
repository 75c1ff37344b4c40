package listen

import (
	"strings"
)

// gradle is read from its reports, which it also restores for a task that it takes from its cache.
type gradle struct {
	files   reportFiles
	trouble string
	nothing string
}

// lenientGradle has Gradle find a script which does nothing in any other check.
const lenientGradle = `(to="${GRADLE_USER_HOME:-$HOME/.gradle}/init.d" && mkdir -p "$to" &&` +
	` cp "$MUSTER_TESTS/shell/lenient.gradle" "$to/muster-lenient.gradle")` + "\n"

func (g *gradle) prepare(k *kit) error {
	if !k.has("*.gradle", "*.gradle.kts") {
		return nil
	}
	g.files.watch(k, "**/test-results/*/TEST-*.xml")
	if !k.Lenient {
		return nil
	}
	k.Command = lenientGradle + k.Command
	return k.copy("shell")
}

func (g *gradle) hear(line string) {
	task, found := strings.CutPrefix(line, "> Task ")
	switch {
	case !found:
	case strings.HasSuffix(task, ":test NO-SOURCE") || strings.HasSuffix(task, ":test SKIPPED"):
		g.nothing = "Gradle says " + task
	case strings.HasSuffix(task, " FAILED") && strings.Contains(task, ":compile"):
		g.trouble = "the code does not compile"
	}
}

func (g *gradle) collect(h *harvest) error {
	if g.nothing != "" {
		h.nothingRan = g.nothing
	}
	return g.files.collect(h, "Gradle", g.trouble)
}
