// Package schema writes the files in docs/schema, and checks that they are
// current. It holds only tests, so the binary carries none of it.
//
// A message's fields are described by their comments in package messages, and
// the keys of the configuration by their rows in the manual.
package schema

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
	"github.com/google/jsonschema-go/jsonschema"

	"github.com/muster/muster/messages"
)

var update = flag.Bool("update", false, "rewrite docs/schema")

const top = "../../.."

type schema = jsonschema.Schema

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// generate returns each schema by the name of its file.
func generate(t *testing.T) map[string]*schema {
	return map[string]*schema{
		"muster":     describeKeys(configuration(t, "readSettings", "muster.yaml"), "muster.yaml"),
		"routing":    describeKeys(configuration(t, "readRouting", "A routing file"), "routing"),
		"submission": submission(),
		"task":       message[messages.Task]("A task"),
		"reply":      message[messages.Reply]("A reply"),
		"event":      event(),
		"review":     review(),
	}
}

func TestTheFilesAreCurrent(t *testing.T) {
	for name, s := range generate(t) {
		s.Schema = "https://json-schema.org/draft/2020-12/schema"
		path, want := filepath.Join(top, "docs", "schema", name+".schema.json"), append(must(json.MarshalIndent(s, "", "  ")), '\n')
		if *update {
			if err := os.WriteFile(path, want, 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if got, _ := os.ReadFile(path); string(got) != string(want) {
			t.Errorf("%s is out of date; run: go test ./cmd/internal/schema -update", path)
		}
	}
}

func TestEveryKeyAndFieldHasADescription(t *testing.T) {
	for name, s := range generate(t) {
		advice := "give its field in package messages a comment"
		if name == "muster" || name == "routing" {
			advice = "give it a row in a table of docs/ whose head is \"key of `...`\""
		}
		eachProperty(s, name, func(path string, property *schema) {
			if property.Description == "" {
				t.Errorf("%s has no description; %s", path, advice)
			}
		})
	}
}

// eachProperty visits the properties at any depth. A list or a mapping of names adds nothing to their paths.
func eachProperty(s *schema, path string, visit func(path string, property *schema)) {
	if s == nil {
		return
	}
	for key, property := range s.Properties {
		visit(path+"."+key, property)
		eachProperty(property, path+"."+key, visit)
	}
	for _, inner := range append([]*schema{s.Items, s.AdditionalProperties}, s.AnyOf...) {
		eachProperty(inner, path, visit)
	}
}

// validate checks YAML or JSON text.
func validate(s *schema, text string) error {
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		return err
	}
	var value any
	if err := json.Unmarshal(data, &value); err != nil {
		return err
	}
	return must(s.Resolve(nil)).Validate(value)
}

func TestTheDocumentedExamplesAreValid(t *testing.T) {
	all := generate(t)
	all["task"].Required = nil // the example shows only some fields
	for _, c := range []struct{ file, example, schema string }{
		{"docs/configuration.md", "```yaml\n([^`]*)```", "muster"},
		{"deploy/compose/muster.yaml", "(?s)(.+)", "muster"},
		{"docs/routing.md", "```(?:json|yaml) routing.*\n([^`]*)```", "routing"},
		{"docs/messages.md", `'(\{"text".*)'`, "submission"},
		{"docs/messages.md", "```json\n(\\{\\s*\"id\"[^`]*)```", "task"},
		{"docs/messages.md", "```json\n(\\{\"task\"[^`]*)```", "review"},
	} {
		found := regexp.MustCompile(c.example).FindAllStringSubmatch(string(must(os.ReadFile(filepath.Join(top, c.file)))), -1)
		if len(found) == 0 {
			t.Errorf("%s has no example of %s", c.file, c.schema)
		}
		for _, example := range found {
			if err := validate(all[c.schema], example[1]); err != nil {
				t.Errorf("%s: %v in:\n%s", c.file, err, example[1])
			}
		}
	}
}

func TestMistakesAreInvalid(t *testing.T) {
	all := generate(t)
	for _, c := range []struct{ schema, text, cause string }{
		{"muster", "project: {}", "project"},
		{"muster", "projects: {api: {repo: ., publish: mail}}", "mail"},
		{"muster", "projects: {api: {repo: ., forge: {token: x}}}", "token"},
		{"muster", "limits: {daily_budget: 0}", "daily_budget"},
		{"muster", "limits: {run_timeout: 30}", "run_timeout"},
		{"muster", "sources: {chat: {review: sure}}", "review"},
		{"routing", "rules: [{match: {colour: red}}]", "colour"},
		{"submission", "{key: k}", "text"},
		{"submission", "{text: hi, priority: high}", "high"},
		{"review", `{task: "1", user_id: U1, action: merge}`, "merge"},
		{"event", "{type: task.done}", "seq"},
	} {
		if err := validate(all[c.schema], c.text); err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%s: got %v, want an error that names %s", c.text, err, c.cause)
		}
	}
}
