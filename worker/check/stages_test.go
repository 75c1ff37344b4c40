package check

import (
	"testing"

	"github.com/muster/muster/worker/check/roles"
)

func TestStages(t *testing.T) {
	tree := roles.TreeOf(map[string]string{
		"Makefile": "PY = python3\none:\n\t@$(PY) -B -m pytest -q\ntwo:\n\tpytest\n\tflake8\nneedy: one\n\tpytest\n" +
			"loop:\n\tmake loop\nweb:\n\tcd web && npm test\n",
		"web/package.json": `{"scripts": {"test": "npm run unit", "unit": "CI=1 jest",` +
			` "a": "jest", "posta": "eslint ."}}`,
		"plain.sh":  "cd x && ls\n[ -d out ] && rm -r out\nrspec\nexit $?\n",
		"ends.sh":   "if [ -e a ] && [ -e b ]; then c=1; fi\nif ! rspec; then exit 1; fi\n",
		"early.sh":  "if ! rspec; then\n  exit 1\nfi\nrubocop\n",
		"strict.sh": "set -eu\nrspec\nrubocop\n",
		"chain.sh":  "rspec spec && rubocop\n",
	})
	for want, commands := range map[stages][]string{
		runnerAlone: {
			"go test ./...", "make one", "make web", "PYTHONPATH=src python3 -m pytest", "uv run --frozen pytest",
		},
		oneProgram: {"rspec", "sh plain.sh", "./plain.sh", "sh ends.sh", "tox"},
		several: {
			"go test ./... && go vet ./...", "pytest; flake8", "pytest | tee log", "! pytest", "make two", "make needy",
			"make one two", "make loop", "make absent", "cd web && npm run a", "sh strict.sh", "./chain.sh",
			"sh early.sh", "sh -ec 'a; b'", "'", "",
		},
	} {
		for _, command := range commands {
			if got := stagesOf(command, ".", tree); got != want {
				t.Errorf("%s: got %d, want %d", command, got, want)
			}
		}
	}
}
