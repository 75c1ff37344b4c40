package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// Limits on one document.
const (
	maxDepth  = 16
	maxKey    = 256
	maxValues = 100_000 // counting each use of an alias in full
)

// A kind is the type of a value, as an error message names it.
type kind string

const (
	null    kind = "null"
	boolean kind = "true or false"
	number  kind = "a number"
	text    kind = "text"
	list    kind = "a list"
	mapping kind = "a mapping"
)

// A node is one value of a JSON or YAML document, with aliases resolved.
type node struct {
	kind    kind
	line    int
	text    string // of a scalar; a number or null is as it was written
	written string // of text: its source, with any quotes and escapes
	items   []*node
	entries []entry
	size    int // how many values it holds, itself included
}

type entry struct {
	key   string
	line  int
	value *node
}

func errorAt(line int, format string, args ...any) error {
	return fmt.Errorf("line %d: %s", line, fmt.Sprintf(format, args...))
}

// parse reads one document. It returns nil if there is nothing but comments.
func parse(source string) (root *node, err error) {
	defer func() {
		// The library panics on some malformed input, and a lead must outlive a bad edit.
		if p := recover(); p != nil {
			root, err = nil, fmt.Errorf("not valid JSON or YAML: %v", p)
		}
	}()
	tokens := lexer.Tokenize(source)
	if err := checkShape(tokens); err != nil {
		return nil, err
	}
	file, err := parser.Parse(tokens, 0)
	if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
		line, why := syntax.GetToken().Position.Line, syntax.GetMessage()
		if r, i := findInvisible(source); i >= 0 {
			why += fmt.Sprintf("; line %d has %s, so type it again", lineAt(source, i), nameInvisible(r))
		} else {
			why += usualSlip(source, line)
		}
		return nil, errorAt(line, "not valid JSON or YAML: %s", why)
	} else if err != nil {
		return nil, err
	}
	for _, doc := range file.Docs {
		if doc.Body == nil || doc.Body.Type() == ast.DirectiveType {
			continue
		}
		if root != nil {
			line := doc.Body.GetToken().Position.Line
			return nil, errorAt(line, "a second document starts here: remove the --- above it")
		}
		if root, err = (anchors{}).convert(doc.Body); err != nil {
			return nil, err
		}
	}
	return root, nil
}

var crampedKey = regexp.MustCompile(`^ *\w+:[^\s/]`)

// usualSlip returns advice, if a line that the parser refused shows a common mistake.
func usualSlip(source string, line int) string {
	switch lines := strings.Split(source, "\n"); {
	case line < 1 || line > len(lines):
		return ""
	case strings.HasPrefix(strings.TrimLeft(lines[line-1], " "), "\t"):
		return "; indent with spaces, not tabs"
	case crampedKey.MatchString(lines[line-1]):
		return "; put a space after the colon"
	default:
		return ""
	}
}

// checkShape refuses deep nesting and long keys before the parser sees them: it
// builds a path for each value, which takes memory that grows as their square.
func checkShape(tokens token.Tokens) error {
	var flow int
	var columns []int // of the open blocks
	open := func(t *token.Token) {
		if flow == 0 {
			outer, _ := slices.BinarySearch(columns, t.Position.Column)
			columns = append(columns[:outer], t.Position.Column)
		}
	}
	for _, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			flow++
		case token.SequenceEndType, token.MappingEndType:
			flow = max(0, flow-1)
		case token.SequenceEntryType:
			open(t)
		case token.MappingKeyType:
			return errorAt(t.Position.Line, "a key that starts with ? is not supported: put it in quotes")
		case token.MappingValueType:
			if t.Prev == nil || len(t.Prev.Value) > maxKey {
				return errorAt(t.Position.Line, "a key must have 1 to %d bytes", maxKey)
			}
			open(t.Prev)
		}
		if flow+len(columns) > maxDepth {
			return errorAt(t.Position.Line, "nested more than %d deep", maxDepth)
		}
	}
	return nil
}

// anchors holds the values that aliases may name.
type anchors map[string]*node

func (a anchors) convert(from ast.Node) (n *node, err error) {
	n = &node{line: from.GetToken().Position.Line, text: from.GetToken().Value, size: 1}
	switch from := from.(type) {
	case *ast.NullNode:
		n.kind = null
		if from.Token.Type == token.ImplicitNullType {
			n.text = ""
		}
	case *ast.BoolNode:
		n.kind, n.text = boolean, strings.ToLower(n.text)
	case *ast.IntegerNode, *ast.FloatNode, *ast.InfinityNode, *ast.NanNode:
		n.kind = number
	case *ast.StringNode:
		n.kind, n.text, n.written = text, from.Value, from.Token.Origin
	case *ast.LiteralNode:
		n.kind, n.text, n.written = text, from.Value.Value, from.Value.Value
	case *ast.AnchorNode:
		n, err = a.convert(from.Value)
		a[from.Name.GetToken().Value] = n
		return n, err
	case *ast.AliasNode:
		name := from.Value.GetToken().Value
		if anchored := a[name]; anchored != nil {
			return anchored, nil
		}
		return nil, errorAt(n.line, "no earlier anchor has the name %.40q: put text that starts with * in quotes", name)
	case *ast.SequenceNode:
		err = a.fillList(n, from.Values)
	case *ast.MappingNode:
		err = a.fillMapping(n, from.Values)
	default:
		err = errorAt(n.line, "%.40q is YAML syntax that is not supported: put the value in quotes", n.text)
	}
	return n, err
}

// child converts a value inside n.
func (a anchors) child(n *node, from ast.Node) (*node, error) {
	child, err := a.convert(from)
	if err != nil {
		return nil, err
	}
	n.size += child.size
	if n.size > maxValues {
		return nil, errorAt(n.line, "more than %d values, counting each use of an alias", maxValues)
	}
	return child, nil
}

func (a anchors) fillList(n *node, values []ast.Node) error {
	n.kind = list
	for _, value := range values {
		item, err := a.child(n, value)
		if err != nil {
			return err
		}
		n.items = append(n.items, item)
	}
	return nil
}

func (a anchors) fillMapping(n *node, pairs []*ast.MappingValueNode) error {
	n.kind = mapping
	var merged []entry
	seen := map[string]bool{}
	for _, pair := range pairs {
		value, err := a.child(n, pair.Value)
		if err != nil {
			return err
		}
		key := pair.Key.GetToken()
		switch {
		case pair.Key.IsMergeKey():
			for _, source := range value.each() {
				if source.kind != mapping {
					return errorAt(key.Position.Line, "<< needs a mapping, or a list of them")
				}
				merged = append(merged, source.entries...)
			}
		case seen[key.Value]:
			return errorAt(key.Position.Line, "%q is given twice", key.Value)
		default:
			seen[key.Value] = true
			n.entries = append(n.entries, entry{key.Value, key.Position.Line, value})
		}
	}
	for _, e := range merged {
		if !seen[e.key] {
			seen[e.key] = true
			n.entries = append(n.entries, e)
		}
	}
	return nil
}

// each returns the items of a list, or else the one value.
func (n *node) each() []*node {
	if n.kind == list {
		return n.items
	}
	return []*node{n}
}
