package sandbox

import (
	"path/filepath"
	"slices"
	"strings"
)

var (
	// systemJDKs are where systems keep theirs.
	systemJDKs = strings.Fields(`/usr/lib/jvm/* /usr/lib64/jvm/* /usr/java/* /usr/local/* /opt/* /opt/java/*`)
	// toolchainJDKs are where they lie in a toolchain's folder: JAVA_HOME, Gradle's and the version managers'.
	toolchainJDKs = strings.Fields(`. ../jdks/* candidates/java/* installs/java/* versions/*`)
	// networkDefaults are within a JDK, from version 9 on and before.
	networkDefaults = strings.Fields(`conf/net.properties jre/lib/net.properties`)
)

// javaDefaults returns the text of each file from which a JDK that p opens takes its proxy, by its path without links.
func (p Policy) javaDefaults(toolchains []string, path string) map[string]string {
	patterns := slices.Clone(systemJDKs)
	for _, dir := range filepath.SplitList(path) {
		for _, java := range resolve(filepath.Join(dir, "java")) {
			patterns = append(patterns, filepath.Dir(filepath.Dir(java)))
		}
	}
	for _, dir := range resolve(toolchains...) {
		for _, pattern := range toolchainJDKs {
			patterns = append(patterns, filepath.Join(dir, pattern))
		}
	}
	texts := map[string]string{}
	for _, pattern := range patterns {
		jdks, _ := filepath.Glob(pattern) // a folder with a bracket in its name has none
		for _, jdk := range jdks {
			for _, name := range networkDefaults {
				if file := filepath.Join(jdk, name); regular(file, 0o444) {
					for _, file := range slices.DeleteFunc(resolve(file), func(file string) bool { return !p.opens(file) }) {
						texts[file] = hostFile(file)
					}
				}
			}
		}
	}
	return texts
}
