package schema

import (
	"cmp"
	"go/ast"
	"go/constant"
	"go/doc"
	"go/parser"
	"go/token"
	gotypes "go/types"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"sync"

	"github.com/muster/muster/messages"
)

// goComments holds what the source of package messages says of its types.
type goComments struct {
	of    map[string]string // by "Type" and by "Type.Field"
	scope *gotypes.Scope    // for the values of constants
}

var comments = sync.OnceValue(func() goComments {
	fset := token.NewFileSet()
	var files []*ast.File
	for _, path := range must(filepath.Glob(filepath.Join(top, "messages", "*.go"))) {
		if !strings.HasSuffix(path, "_test.go") {
			files = append(files, must(parser.ParseFile(fset, path, nil, parser.ParseComments)))
		}
	}
	// Imports are not resolved, which is an error. The constants need none.
	checked, _ := (&gotypes.Config{Error: func(error) {}}).Check("messages", fset, files, nil)
	c := goComments{of: map[string]string{}, scope: checked.Scope()}
	for _, t := range must(doc.NewFromFiles(fset, files, "messages")).Types {
		c.of[t.Name] = t.Doc
		if fields, ok := t.Decl.Specs[0].(*ast.TypeSpec).Type.(*ast.StructType); ok {
			for _, field := range fields.Fields.List {
				for _, name := range field.Names {
					c.of[t.Name+"."+name.Name] = cmp.Or(field.Doc.Text(), field.Comment.Text())
				}
			}
		}
	}
	return c
})

// describe gives each property of t's schema its field's comment, or else the first sentence about the field's type.
func (c goComments) describe(s *schema, t reflect.Type) {
	if s.Title != "" {
		s.Description = c.forReaders(c.summary(t), t)
	}
	if s.Items != nil {
		c.describe(s.Items, element(t))
	}
	if t = element(t); t.Kind() != reflect.Struct {
		return
	}
	for _, field := range reflect.VisibleFields(t) {
		property := s.Properties[jsonName(field)]
		if property == nil {
			continue
		}
		owner := t
		if embedded := field.Index[:len(field.Index)-1]; len(embedded) > 0 {
			owner = element(t.FieldByIndex(embedded).Type)
		}
		text := cmp.Or(c.of[owner.Name()+"."+field.Name], c.summary(element(field.Type)))
		property.Description = c.forReaders(text, owner)
		c.describe(property, field.Type)
	}
}

func (c goComments) summary(t reflect.Type) string {
	if t.PkgPath() != reflect.TypeFor[messages.Task]().PkgPath() || t == reflect.TypeFor[messages.Nullable]() {
		return ""
	}
	return new(doc.Package).Synopsis(c.of[t.Name()])
}

func element(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	return t
}

func jsonName(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return name
}

var (
	// subject matches "Stuck says that " and "A Note is ", which a description does without.
	subject = regexp.MustCompile(
		`^(?:An? )?[A-Z]\w*(?:,? if set,)? (?:is|are|holds|lists|names|has|says(?: that)?|sums up) `)
	goName = regexp.MustCompile(`\b(?:[A-Z][a-z]\w+|nil)\b`)
)

// forReaders rewrites a comment for someone who sees JSON: with the keys of owner's fields, and values for constants.
func (c goComments) forReaders(comment string, owner reflect.Type) string {
	text := subject.ReplaceAllString(strings.Join(strings.Fields(comment), " "), "")
	return sentence(goName.ReplaceAllStringFunc(text, func(name string) string {
		if field, ok := owner.FieldByName(name); ok && !field.Anonymous {
			return "`" + jsonName(field) + "`"
		} else if value, ok := c.scope.Lookup(name).(*gotypes.Const); ok && value.Val().Kind() == constant.String {
			return "`" + constant.StringVal(value.Val()) + "`"
		} else if ok {
			return value.Val().String()
		} else if name == "nil" {
			return "null"
		}
		return name
	}))
}

func sentence(text string) string {
	if text == "" {
		return ""
	}
	return strings.ToUpper(text[:1]) + strings.TrimSuffix(text[1:], ".") + "."
}
