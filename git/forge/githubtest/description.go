package githubtest

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// descriptionVariable names the file api.github.com.json, of the npm package @octokit/openapi.
const descriptionVariable = "MUSTER_TEST_GITHUB_API"

// An api is as much of an OpenAPI description as is checked.
type api struct {
	Paths      map[string]map[string]operation // by path and method
	Components struct {
		Schemas    map[string]*schema
		Parameters map[string]parameter
	}
}

type operation struct {
	Parameters  []parameter
	RequestBody content
	Responses   map[string]content
}

type content struct {
	Content map[string]struct{ Schema *schema }
}

func (c content) json() *schema { return c.Content["application/json"].Schema }

type parameter struct {
	Ref      string `json:"$ref"`
	Name, In string
	Schema   *schema
}

type schema struct {
	Ref                 string `json:"$ref"`
	Type                string
	Nullable            bool
	Enum                []any
	Required            []string
	Properties          map[string]*schema
	Items               *schema
	AllOf, AnyOf, OneOf []*schema
}

// description returns nil if there is none, which is an error under CI=true.
var description = sync.OnceValues(func() (d *api, err error) {
	path := os.Getenv(descriptionVariable)
	if path == "" && os.Getenv("CI") == "true" {
		return nil, errors.New("this test needs GitHub's OpenAPI description, in " + descriptionVariable)
	} else if path == "" {
		return nil, nil
	}
	data, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(data, &d)
	}
	return d, err
})

// check compares an exchange with the description. The stand-in's answers have only the fields that
// tests need, so what is checked is that GitHub has each of those, with that type.
func (d *api) check(r *http.Request, sent []byte, got *httptest.ResponseRecorder) error {
	op, found := d.operation(r)
	if !found {
		return errors.New("it has no such operation")
	}
	for name, values := range r.URL.Query() {
		if err := d.checkParameter(op, name, values[0]); err != nil {
			return err
		}
	}
	if len(sent) > 0 {
		if err := d.checkJSON(op.RequestBody.json(), sent, true); err != nil {
			return fmt.Errorf("the request: %w", err)
		}
	}
	switch answer, listed := op.Responses[strconv.Itoa(got.Code)]; {
	case got.Code >= http.StatusBadRequest: // it lists few of the errors that any operation can give
	case !listed:
		return fmt.Errorf("it has no answer %d", got.Code)
	case got.Body.Len() > 0:
		if err := d.checkJSON(answer.json(), got.Body.Bytes(), false); err != nil {
			return fmt.Errorf("the answer: %w", err)
		}
	}
	return nil
}

// operation returns the one whose path has the most parts that match as they stand.
func (d *api) operation(r *http.Request) (best operation, found bool) {
	asked := strings.TrimPrefix(r.URL.Path, rest)
	if repo, _, has := strings.Cut(asked, contents); has {
		asked = repo + contents + "path"
	}
	parts, most := strings.Split(asked, "/"), -1
	for path, methods := range d.Paths {
		op, has := methods[strings.ToLower(r.Method)]
		if !has || strings.Count(path, "/") != len(parts)-1 {
			continue
		}
		same := 0
		matches := slices.EqualFunc(strings.Split(path, "/"), parts, func(want, part string) bool {
			if want == part {
				same++
			}
			return want == part || strings.HasPrefix(want, "{")
		})
		if matches && same > most {
			best, most = op, same
		}
	}
	return best, most >= 0
}

func (d *api) checkParameter(op operation, name, text string) error {
	for _, p := range op.Parameters {
		if p.Ref != "" {
			p = d.Components.Parameters[strings.TrimPrefix(p.Ref, "#/components/parameters/")]
		}
		if p.In != "query" || p.Name != name {
			continue
		}
		var value any = text
		if number, err := strconv.ParseFloat(text, 64); err == nil && p.Schema.Type == "integer" {
			value = number
		}
		return d.fits(p.Schema, value, true)
	}
	return fmt.Errorf("it has no parameter %s", name)
}

func (d *api) checkJSON(s *schema, data []byte, whole bool) error {
	var value any
	if err := json.Unmarshal(data, &value); err != nil {
		return err
	} else if s == nil {
		return errors.New("it has no JSON")
	}
	return d.fits(s, value, whole)
}

// fits is stricter than a validator, since a field that the schema does not name is an error.
// With whole, so is a required one that is missing.
func (d *api) fits(s *schema, value any, whole bool) error {
	if value == nil && s.Nullable {
		return nil
	} else if s.Ref != "" {
		return d.fits(d.Components.Schemas[strings.TrimPrefix(s.Ref, "#/components/schemas/")], value, whole)
	}
	if choices := slices.Concat(s.AllOf, s.AnyOf, s.OneOf); len(choices) > 0 && s.Properties == nil {
		if !slices.ContainsFunc(choices, func(choice *schema) bool { return d.fits(choice, value, whole) == nil }) {
			return fmt.Errorf("%v has none of its forms", value)
		}
		return nil
	}
	var errs []error
	kind := "null"
	switch value := value.(type) {
	case bool:
		kind = "boolean"
	case float64:
		kind = "integer"
	case string:
		if kind = "string"; s.Enum != nil && !slices.Contains(s.Enum, any(value)) {
			return fmt.Errorf("%q is not among %v", value, s.Enum)
		}
	case []any:
		if kind = "array"; s.Items != nil {
			for _, item := range value {
				errs = append(errs, d.fits(s.Items, item, whole))
			}
		}
	case Object:
		kind, errs = "object", d.fieldsFit(s, value, whole)
	}
	if kind != s.Type {
		return fmt.Errorf("%v is no %s", value, s.Type)
	}
	return errors.Join(errs...)
}

func (d *api) fieldsFit(s *schema, fields Object, whole bool) (errs []error) {
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if s.Properties[name] == nil {
			errs = append(errs, fmt.Errorf("it has no field %s", name))
		} else if err := d.fits(s.Properties[name], fields[name], whole); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", name, err))
		}
	}
	for _, name := range s.Required {
		if _, has := fields[name]; whole && !has {
			errs = append(errs, fmt.Errorf("it needs the field %s", name))
		}
	}
	return errs
}
