package runner_test

import (
	"os"
	"os/exec"
	"slices"
	"testing"

	"github.com/muster/muster/worker/sandbox/sandboxtest"
	"github.com/muster/muster/worker/wall"
)

// The proxy refuses each of these hosts by its name, and so looks none up.
func TestJavaAsksTheProxyAndSaysNothingOfIt(t *testing.T) {
	for program, c := range map[string]struct{ file, text, script string }{
		"java": {"Get.java", `class Get { public static void main(String[] a) {
			try { new java.net.URL("https://repo.test/").openStream(); } catch (Exception e) {} } }`, "java Get.java"},
		"mvn": {"pom.xml", `<project><modelVersion>4.0.0</modelVersion><artifactId>a</artifactId>
			<parent><groupId>g</groupId><artifactId>p</artifactId><version>1</version></parent>
			<repositories><repository><id>central</id><url>https://repo.test/</url></repository></repositories></project>`,
			"mvn -B validate >/dev/null 2>&1"},
		"gradle": {"build.gradle", `buildscript {
			repositories { maven { url = "https://repo.test/" } }
			dependencies { classpath "g:p:1" } }`, "gradle --no-daemon help >/dev/null 2>&1"},
	} {
		t.Run(program, func(t *testing.T) {
			path, err := exec.LookPath(program)
			if err != nil {
				t.Skip(err)
			}
			h, blocked := newHost(t, sandboxtest.Need(t)), new(wall.Blocked)
			h.Wall = wall.New(wall.Host, func(string) string { return "" }).Telling(blocked)
			h.Bounds = h.Running(nil, path)
			h.write("data/work/"+c.file, c.text, 0o644)
			command := h.command("sh", "-c", c.script+"; true")
			command.Env = append(command.Env, "PATH="+os.Getenv("PATH"))
			if out := h.run(command); out != "" || !slices.Equal(blocked.List(), []string{"repo.test:443"}) {
				t.Errorf("it printed %q, and asked the proxy for %q", out, blocked.List())
			}
		})
	}
}
