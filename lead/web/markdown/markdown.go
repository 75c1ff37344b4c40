// Package markdown renders what people and agents wrote. The result loads nothing, runs
// nothing and hides nothing: HTML stays text, and an image is a link to it.
package markdown

import (
	"html/template"
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/util"
)

// longest bounds what is parsed, since the time for that can grow faster than the text.
const longest = 64 << 10

// The parser is goldmark's own but for HTML, and for definitions of links, which would not be shown.
var converter = goldmark.New(
	goldmark.WithParser(parser.NewParser(
		parser.WithBlockParsers(
			util.Prioritized(parser.NewSetextHeadingParser(), 100),
			util.Prioritized(parser.NewThematicBreakParser(), 200),
			util.Prioritized(parser.NewListParser(), 300),
			util.Prioritized(parser.NewListItemParser(), 400),
			util.Prioritized(parser.NewCodeBlockParser(), 500),
			util.Prioritized(parser.NewATXHeadingParser(), 600),
			util.Prioritized(parser.NewFencedCodeBlockParser(), 700),
			util.Prioritized(parser.NewBlockquoteParser(), 800),
			util.Prioritized(parser.NewParagraphParser(), 1000),
		),
		parser.WithInlineParsers(
			util.Prioritized(parser.NewCodeSpanParser(), 100),
			util.Prioritized(parser.NewLinkParser(), 200),
			util.Prioritized(parser.NewAutoLinkParser(), 300),
			util.Prioritized(parser.NewEmphasisParser(), 500),
		),
	)),
	goldmark.WithExtensions(
		// The content security policy allows no style attribute.
		extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)),
		extension.Strikethrough, extension.TaskList, extension.Linkify,
	),
	goldmark.WithRendererOptions(html.WithHardWraps(), renderer.WithNodeRenderers(util.Prioritized(links{}, 1))),
)

// Render returns a text as HTML. A very long one is shown as it is.
func Render(text string) template.HTML {
	var out strings.Builder
	if len(text) > longest || converter.Convert([]byte(text), &out) != nil {
		return template.HTML("<pre>" + template.HTMLEscapeString(text) + "</pre>")
	}
	return template.HTML(out.String())
}

var span = regexp.MustCompile("`([^`\n]+)`")

// Spans returns one of muster's own messages as HTML. All that they mark up is code, between backticks.
func Spans(text string) template.HTML {
	return template.HTML(span.ReplaceAllString(template.HTMLEscapeString(text), "<code>$1</code>"))
}

// links renders a link only if it leads to the web. Any other would lead into the dashboard, or start a program.
type links struct{}

var onTheWeb = regexp.MustCompile(`^(?i)https?://`)

func (links) RegisterFuncs(r renderer.NodeRendererFuncRegisterer) {
	for _, kind := range []ast.NodeKind{ast.KindLink, ast.KindImage, ast.KindAutoLink} {
		r.Register(kind, renderLink)
	}
}

func renderLink(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
	var target, label []byte
	switch n := node.(type) {
	case *ast.Link:
		target = n.Destination
	case *ast.Image:
		target = n.Destination
	case *ast.AutoLink:
		target, label = n.URL(source), n.Label(source)
	}
	if label == nil && !node.HasChildren() {
		label = target
	}
	var open, end string
	switch _, auto := node.(*ast.AutoLink); {
	case onTheWeb.Match(target):
		open, end = `<a rel="noreferrer" href="`+string(util.EscapeHTML(util.URLEscape(target, !auto)))+`">`, "</a>"
	case node.HasChildren():
		end = " (" + string(util.EscapeHTML(target)) + ")"
	}
	text := end
	if entering {
		text = open + string(util.EscapeHTML(label))
	}
	_, err := w.WriteString(text)
	return ast.WalkContinue, err
}
