package schema

import (
	"go/ast"
	"go/parser"
	"go/token"
	gotypes "go/types"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/muster/muster/lead/config"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

// A source is the `fields` tables of lead/config, each of which maps keys to
// their readers, by the name of the function that holds the table.
type source struct {
	*testing.T
	tables map[string]*ast.CompositeLit
}

// configuration returns the schema of the file that a function of lead/config reads.
func configuration(t *testing.T, function, title string) *schema {
	src := source{t, map[string]*ast.CompositeLit{}}
	for _, path := range must(filepath.Glob(filepath.Join(top, "lead", "config", "*.go"))) {
		var within string
		for node := range ast.Preorder(must(parser.ParseFile(token.NewFileSet(), path, nil, 0))) {
			switch node := node.(type) {
			case *ast.FuncDecl:
				within = node.Name.Name
			case *ast.CompositeLit:
				if name(node.Type) == "fields" {
					src.tables[within] = node
				}
			}
		}
	}
	s := src.table(function)
	s.Title = title
	return s
}

// name returns the last word of f or x.f, and nothing for any other expression.
func name(e ast.Expr) string {
	switch e := e.(type) {
	case *ast.Ident:
		return e.Name
	case *ast.SelectorExpr:
		return e.Sel.Name
	default:
		return ""
	}
}

func literal(e ast.Expr) string { return must(strconv.Unquote(gotypes.ExprString(e))) }

func mapOf(s *schema) *schema {
	return &schema{Types: []string{"object", "null"}, AdditionalProperties: s}
}

// closed returns a mapping that has no keys but those that are added to it.
func closed() *schema {
	s := mapOf(&schema{Not: &schema{}})
	s.Properties = map[string]*schema{}
	return s
}

func oneOrList(s *schema) *schema {
	return &schema{AnyOf: []*schema{s, {Type: "array", Items: s.CloneSchemas()}}}
}

func (src source) table(function string) *schema {
	s := closed()
	for _, entry := range src.tables[function].Elts {
		pair := entry.(*ast.KeyValueExpr)
		key, shape := literal(pair.Key), src.shape(pair.Value)
		if shape == nil {
			src.Fatalf("%s reads the key %s in a new way; add its reader to source.reader", function, key)
		}
		s.Properties[key], s.PropertyOrder = shape, append(s.PropertyOrder, key)
	}
	return s
}

// shape returns what the first known reader in e accepts.
func (src source) shape(e ast.Expr) *schema {
	for node := range ast.Preorder(e) {
		switch node := node.(type) {
		case *ast.Ident:
			if s := src.reader(node.Name); s != nil {
				return s
			}
		case *ast.CallExpr:
			switch name(node.Fun) {
			case "section":
				return mapOf(src.shape(node.Args[1]))
			case "all":
				return oneOrList(src.shape(node.Args[0]))
			case "oneOf":
				return words(node.Args[1])
			}
		}
	}
	return nil
}

// words returns the words in a list, which may be written in place.
func words(list ast.Expr) *schema {
	if list, ok := list.(*ast.CompositeLit); ok {
		s := &schema{}
		for _, word := range list.Elts {
			s.Enum = append(s.Enum, literal(word))
		}
		return s
	}
	return map[string]*schema{
		"PublishModes": enum(policy.PublishModes...),
		"agentKinds":   enum(slices.Concat(messages.BuiltinAgents, []string{messages.KindEcho, messages.KindCommand})...),
	}[name(list)]
}

// reader returns what the function of that name accepts, or nil if it reads no value.
func (src source) reader(function string) *schema {
	scalar := types("string", "number", "boolean")
	switch function {
	case "word", "argument", "script", "step", "repo", "folder", "workerPath", "pattern", "testName":
		return scalar
	case "projectName", "presetName", "singlePresetName", "agentName", "candidateName", "label":
		return types("string", "number")
	case "variable", "branchPrefix", "webAddress", "size", "timeout", "retention", "filled", "zone", "target":
		return types("string")
	case "duration":
		return &schema{AnyOf: []*schema{types("string"), {Const: new(any(0))}}}
	case "command", "arguments":
		return oneOrList(scalar)
	case "readChoice", "readSelector", "network":
		return oneOrList(types("string"))
	case "boolean":
		return types("boolean")
	case "count":
		return &schema{Type: "integer", Minimum: new(1.0)}
	case "rounds":
		return &schema{Type: "integer", Minimum: new(0.0)}
	case "dollars":
		return &schema{Type: "number", ExclusiveMinimum: new(0.0)}
	case "price":
		return &schema{Type: "number", Minimum: new(0.0)}
	case "tier":
		return enum(messages.Tiers...)
	case "placeToReview":
		return enum("muster", "forge")
	case "policyName":
		return &schema{AnyOf: []*schema{enum(policy.Builtins...), enum("core-first"), {Type: "string", Pattern: "^" + policy.CustomPrefix}}}
	case "routingSetting":
		return &schema{AnyOf: []*schema{types("string"), src.table("readRouting")}}
	case "readPrices":
		return mapOf(src.table(function))
	case "readRule":
		return &schema{Types: []string{"array", "null"}, Items: src.table(function)}
	case "readSchedule":
		s := src.table(function)
		for _, key := range config.SubmissionKeys() {
			s.Properties[key], s.PropertyOrder = &schema{}, append(s.PropertyOrder, key)
		}
		return s
	case "readMatch":
		s := closed()
		for key := range policy.Keys {
			s.Properties[key] = types("string", "number", "boolean", "null", "array")
		}
		return s
	}
	if src.tables[function] != nil {
		return src.table(function)
	}
	return nil
}
