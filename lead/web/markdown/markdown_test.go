package markdown

import (
	"strings"
	"testing"
)

func TestATextIsRenderedAndStaysText(t *testing.T) {
	const out = `<a rel="noreferrer" href=`
	for text, want := range map[string]string{
		"**Fixed** `a < b`\nnow":               "<strong>Fixed</strong> <code>a &lt; b</code><br>\nnow",
		"a | b\n-: | -\n1 | 2":                 `<td align="right">1</td>`,
		"<script>alert(1)</script>":            "&lt;script&gt;alert(1)&lt;/script&gt;",
		"a <b onclick=x> <!-- unseen -->":      "a &lt;b onclick=x&gt; &lt;!-- unseen --&gt;",
		"[unseen]: orders":                     "[unseen]: orders",
		"[docs](https://example.com/?a=1&b\")": out + `"https://example.com/?a=1&amp;b%22">docs</a>`,
		"see https://example.com/x.":           out + `"https://example.com/x">https://example.com/x</a>.`,
		"![shot](https://example.com/a.png)":   out + `"https://example.com/a.png">shot</a>`,
		"![](../raw/x)":                        "<p>../raw/x</p>",
		"[go](javascript:alert(1))":            "<p>go (javascript:alert(1))</p>",
		"<javascript:alert(1)>":                "<p>javascript:alert(1)</p>",
		"[main.go](src/main.go)":               "<p>main.go (src/main.go)</p>",
		"```\"><u>\n<u>\n```":                  `<code class="language-&quot;&gt;&lt;u&gt;">&lt;u&gt;`,
		"<u>" + strings.Repeat("*", longest):   "<pre>&lt;u&gt;**",
	} {
		if got := string(Render(text)); !strings.Contains(got, want) {
			t.Errorf("%.60q gives %.200q, want %q", text, got, want)
		}
	}
}

func TestOnlyCodeIsMarkedUpInAMessage(t *testing.T) {
	const want = "*a* &lt;u&gt;; <code>muster rework &lt;1&gt;</code> goes `on"
	if got := Spans("*a* <u>; `muster rework <1>` goes `on"); got != want {
		t.Errorf("got %s", got)
	}
}
