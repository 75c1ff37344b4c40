package listen

import (
	"strings"
)

// maven is read from the reports of Surefire and Failsafe.
type maven struct {
	files   reportFiles
	trouble string
	nothing bool
}

func (m *maven) prepare(k *kit) error {
	if !k.has("pom.xml") {
		return nil
	}
	m.files.watch(k, "**/surefire-reports/TEST-*.xml", "**/failsafe-reports/TEST-*.xml")
	if k.Lenient {
		k.prepend("MAVEN_OPTS", "-Dmaven.test.failure.ignore=true", " ")
	}
	return nil
}

func (m *maven) hear(line string) {
	switch {
	case line == "[INFO] No tests to run." || line == "[INFO] Tests are skipped.":
		m.nothing = true
	case strings.HasPrefix(line, "[ERROR] COMPILATION ERROR"):
		m.trouble = "the code does not compile"
	case strings.HasPrefix(line, "[ERROR]") && strings.Contains(line, "The forked VM terminated"):
		m.trouble = "the tests' JVM ended before they did"
	}
}

func (m *maven) collect(h *harvest) error {
	if m.nothing {
		h.nothingRan = "Maven ran no tests"
	}
	return m.files.collect(h, "Maven", m.trouble)
}
