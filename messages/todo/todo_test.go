package todo_test

import (
	"bytes"
	"flag"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/todo"
)

func init() { _ = flag.Set("rapid.seed", "1") } // -rapid.seed=0 tries other cases

const sample = `# Things to do

- [ ] Loose end

## Low

- [ ] Polish #ui

## High

- [x] Old work
- [ ] Fix the login test #auth gh:12
  It races the cache.

      go test ./auth
- [ ] Rotate the keys #manual
  - [ ] Tell everyone

### Later

- [ ] Split the parser
  - [ ] Lexer #ui
  - [x] Errors

## Critical

- [ ] Stop the leak #Auth

## Ideas

- [ ] Dark mode #ui
`

func parse(t *testing.T, text string) *todo.List {
	t.Helper()
	list, err := todo.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return list
}

// describe returns a line for each item, with all but its place in the file.
func describe(list *todo.List) string {
	var lines []string
	for _, i := range list.Items {
		words := []string{i.Title}
		for _, word := range []struct {
			has  bool
			text string
		}{
			{i.Priority != "", string(i.Priority)}, {i.Done, "done"}, {i.Manual, "manual"}, {i.Tags != nil, fmt.Sprint(i.Tags)},
			{i.Issue != 0, fmt.Sprint("issue ", i.Issue)}, {i.Notes != "", fmt.Sprintf("%q", i.Notes)},
		} {
			if word.has {
				words = append(words, word.text)
			}
		}
		lines = append(lines, strings.Join(words, "|"))
	}
	return strings.Join(lines, "\n")
}

func TestSampleReadsTheSameHoweverItIsSaved(t *testing.T) {
	want := `Loose end
Polish|low|[ui]
Old work|high|done
Fix the login test|high|[auth]|issue 12|"It races the cache.\n\n    go test ./auth"
Rotate the keys|high|manual|[manual]
Tell everyone|high|manual
Split the parser|high|"- [ ] Lexer #ui\n- [x] Errors"
Lexer|high|[ui]
Errors|high|done
Stop the leak|critical|[auth]
Dark mode|[ui]`
	for name, text := range map[string]string{
		"clean":           sample,
		"CRLF":            strings.ReplaceAll(sample, "\n", "\r\n"),
		"CR":              strings.ReplaceAll(sample, "\n", "\r"),
		"byte-order mark": "\ufeff" + strings.TrimPrefix(sample, "# Things to do\n\n"),
		"no last newline": strings.TrimSpace(sample),
		"trailing spaces": strings.ReplaceAll(sample, "\n", "  \n"),
		"stars":           strings.ReplaceAll(sample, "\n- [", "\n* ["),
		"pluses":          strings.ReplaceAll(sample, "\n- [", "\n+ ["),
		"numbers":         strings.NewReplacer("\n- [", "\n1. [", "\n  ", "\n   ").Replace(sample),
		"tabs":            strings.ReplaceAll(sample, "\n  ", "\n\t"),
		"coloured lines":  "\x1b[1;32m" + strings.ReplaceAll(sample, "\n", "\x1b[0m\n\x1b[1;32m"),
		"coloured words":  strings.NewReplacer("#manual", "\x1b[01;31m\x1b[K#manual\x1b[m\x1b[K", "- [", "-\x1b(B\x1b[38:5:2m [").Replace(sample),
		"front matter":    "---\ntitle: High\n---\n" + sample,
		"headings":        strings.NewReplacer("## High", "HIGH priority\n---", "## Low", "## 🟢 **low**: ##", "## Critical", "## P0: Critical (1)").Replace(sample),
	} {
		list := parse(t, text)
		if got := describe(list); got != want {
			t.Errorf("%s gives:\n%s", name, got)
		}
		ticked, _ := todo.Tick([]byte(text), "fix the  LOGIN test")
		if string(ticked) != strings.Replace(text, "[ ] Fix", "[x] Fix", 1) {
			t.Errorf("%s is ticked as %q", name, ticked)
		}
	}
}

func TestItems(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{"", ""},
		{"- [X] a\n- [ ]\n- [] b\n- [x](link)\n- plain\n- [ ]\u00a0c\n- [ ]d", "a|done\nc\nd"},
		{"```\n- [ ] a\n## Low\n```\n<!--\n- [ ] b\n\n- [ ] c\n-->\n\n    - [ ] d\n\n> - [ ] e\n\n- [ ] f", "f"},
		{"- [ ] a\n  ~~~\n  - [ ] b #manual\n  ~~~", `a|"~~~\n- [ ] b #manual\n~~~"`},
		{"- [ ] a\n\n<!-- - [ ] b -->\n\ntext\n\n- [ ] c", "a\nc"},
		{"- [ ] a\n---\n- [ ] b\n  ---\n", "a\nb|\"---\""},
		{"## High availability\n- [ ] a\n## High-level design\n- [ ] b\n## Parser (risk: low)\n- [ ] c", "a\nb\nc"},
		{"## Critical (before the release)\n- [ ] a\n## Low - some day\n- [ ] b\n## P2 — Medium: UI\n- [ ] c", "a|critical\nb|low\nc|medium"},
		{"## Week 1: Farming (Priority: HIGH)\n- [ ] a\n## Low-priority tasks\n- [ ] b", "a|high\nb|low"},
		{"# High\n## Parser\n- [ ] a\n# Other\n- [ ] b", "a|high\nb"},
		{"- Group\n  - [ ] a\n  - [ ] b\n  \n  more\n- [ ] c", "a\nb\nc"},
		{"- [x] a\n  - [ ] b", "a|done|\"- [ ] b\"\nb|done"},
		{"- [ ] a\n  - [ ] b #manual\n    by hand\n  - [ ] c", "a|\"- [ ] c\"\nb|manual|[manual]|\"by hand\"\nc"},
		{"- [ ] #ui Fix #include in C# for #12 GH:7 #a/b", "Fix #include in C# for #12|[ui include a/b]|issue 7"},
		{"- [ ] Explain `#manual` and `x gh:3`", "Explain `#manual` and `x gh:3`"},
		{"- [ ] a (#MANUAL).", "a (#MANUAL).|manual|[manual]"},
		{"- [ ] a **#manual**", "a **#manual**|manual|[manual]"},
		{"- [ ] a\u00a0#manual", "a|manual|[manual]"},
		{"- [ ] a that\n  wraps #manual", `a that|manual|[manual]|"wraps #manual"`},
		{"- [ ] Close the ` quote #manual\n  in `main`", "Close the ` quote|manual|[manual]|\"in `main`\""},
		{"- [ ] a #manual-tests", "a|[manual-tests]"},
		{"- [ ] gh:9", "gh:9|issue 9"},
		{"- [ ] 修复登录 #界面", "修复登录|[界面]"},
	} {
		if got := describe(parse(t, c.text)); got != c.want {
			t.Errorf("%q gives:\n%s\nwant:\n%s", c.text, got, c.want)
		}
	}
}

func TestNoBreakSpacesAreSpaces(t *testing.T) {
	pasted := strings.ReplaceAll(sample, " ", "\u00a0")
	if got, want := describe(parse(t, pasted)), describe(parse(t, sample)); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
	if got, _ := todo.Tick([]byte(pasted), "Dark mode"); string(got) != strings.Replace(pasted, "[\u00a0]\u00a0Dark", "[x]\u00a0Dark", 1) {
		t.Errorf("got %q", got)
	}
}

func TestLongTitleLosesNothing(t *testing.T) {
	title := strings.Repeat("界", 1000)
	item := parse(t, "- [ ] "+title).Items[0]
	if len(item.Title) > messages.MaxReason || item.Title+item.Notes != title {
		t.Errorf("the title has %d bytes, and the notes %d", len(item.Title), len(item.Notes))
	}
}

func TestBadFilesAreRefusedByCause(t *testing.T) {
	for text, want := range map[string]string{
		"- [ ] caf\xe9":                                  "not UTF-8",
		"-\x00 \x00[\x00":                                "not UTF-8",
		strings.Repeat("x", todo.MaxSize+1):              "limit of 4 MiB",
		strings.Repeat("\n", 200_000):                    "100000 lines",
		"\n" + strings.Repeat("- ", 1_000_000) + "[ ] a": "line 2: lists and quotes are nested too deeply",
		strings.Repeat(">", 1_000_000):                   "nested too deeply",
	} {
		if _, err := todo.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %q", text, err, want)
		}
	}
	parse(t, strings.Repeat("- ", 15)+"[ ] as deep as the refusal allows")
}

func TestOpenSaysWhyNot(t *testing.T) {
	list := parse(t, sample)
	for title, want := range map[string]string{"Old work": "ticked", "Rotate the keys": "#manual", "Tell everyone": "#manual", "Fix": "gone"} {
		if _, err := list.Open(title); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", title, err, want)
		}
		if same, ok := todo.Tick([]byte(sample), title); ok || string(same) != sample {
			t.Errorf("%s was ticked", title)
		}
	}
}

func TestDuplicatesGoInOrder(t *testing.T) {
	text := "- [x] same\n- [ ] same #manual\n- [ ] Same\n- [ ] same\n"
	list := parse(t, text)
	if item, err := list.Open("same"); err != nil || item.Line != 3 || list.Distinct(item) != nil {
		t.Errorf("got %+v, %v", item, err)
	}
	if err := list.Distinct(list.Items[3]); err == nil || !strings.Contains(err.Error(), "line 3") {
		t.Errorf("the second open one gives %v", err)
	}
	if ticked, _ := todo.Tick([]byte(text), "same"); string(ticked) != strings.Replace(text, "[ ] Same", "[x] Same", 1) {
		t.Errorf("got %q", ticked)
	}
}

func TestTargets(t *testing.T) {
	list := parse(t, sample)
	for text, want := range map[string]string{
		"p":          "Stop the leak, Fix the login test, Split the parser, Loose end, Dark mode, Polish",
		"p:HIGH":     "Fix the login test, Split the parser",
		"p:#auth":    "Stop the leak, Fix the login test",
		"p:#UI":      "Lexer, Dark mode, Polish",
		"p:22":       "Lexer",
		"p:11":       "already ticked",
		"p:16":       "marked #manual",
		"p:13":       "line 13 of TODO.md is not an item",
		"p:medium":   `no open item under a "medium" heading`,
		"p:#manual":  "no open item with the tag #manual",
		"p:":         "is no target",
		"p:0":        "is no target",
		"p:#":        "is no target",
		"p:urgent":   "is no target",
		":high":      "names no project",
		"p:high:low": "is no target",
	} {
		var titles []string
		var items []todo.Item
		target, err := todo.ParseTarget(text)
		if err == nil {
			items, err = list.Select(target)
		}
		for _, item := range items {
			titles = append(titles, item.Title)
		}
		if got := strings.Join(titles, ", "); got != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("%s: got %q, %v; want %q", text, got, err, want)
		}
	}
}

// checkTicks ticks each open item. One byte changes, on its line, and it is then done.
func checkTicks(t rapid.TB, data []byte, list *todo.List) {
	t.Helper()
	for i, item := range list.Items[:min(len(list.Items), 20)] {
		if item.Done || item.Manual || list.Distinct(item) != nil {
			continue
		}
		ticked, ok := todo.Tick(data, item.Title)
		at := 0
		for ok && at < len(data) && ticked[at] == data[at] {
			at++
		}
		if _, width := utf8.DecodeRune(data[at:]); !ok || at == len(data) || string(ticked[at-1:at+2]) != "[x]" || !bytes.Equal(ticked[at+1:], data[at+width:]) {
			t.Fatalf("ticking %q in %q gave %q", item.Title, data, ticked)
		}
		if after, err := todo.Parse(ticked); err != nil || len(after.Items) != len(list.Items) || !after.Items[i].Done {
			t.Fatalf("%q is not done in %q: %v", item.Title, ticked, err)
		}
	}
}

func TestTickChangesOneByte(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pick := func(of ...string) string { return rapid.SampledFrom(of).Draw(t, "piece") }
		text, end, want := pick("", "\ufeff"), pick("\n", "\r\n", "\r"), []string{}
		for i := range rapid.IntRange(1, 12).Draw(t, "items") {
			title := fmt.Sprint(pick("fix", "[ ] é", "`#manual`"), " ", i)
			want = append(want, title)
			text += pick("", "\n", "## High\n", "\nLow\n---\n", "```\n- [ ] "+title+"\n```\n", "<!--\n- [ ] "+title+"\n-->\n")
			text += pick("- ", "* ", "+\t", "1. ") + pick("[ ] ", "[x] ", "[X] ") + title + pick("", " #a", " gh:1 ") + "\n" + pick("", "\tnote [ ]\n")
		}
		data := []byte(strings.ReplaceAll(text, "\n", end))
		list, err := todo.Parse(data)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, item := range list.Items {
			got = append(got, item.Title)
		}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("%q has %q, want %q", data, got, want)
		}
		checkTicks(t, data, list)
	})
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{sample, "\ufeff-\t[ ] a\r\n\t-\r\n\t- [ ] b\r  ===\n1)\n   [ ] c"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if list, err := todo.Parse(data); err == nil {
			checkTicks(t, data, list)
		}
	})
}

func FuzzTarget(f *testing.F) {
	for _, seed := range []string{"p", "p:12", "p:#Ui", "p:CI", "p:deps", "p:low"} {
		f.Add(seed)
	}
	list, _ := todo.Parse([]byte(sample))
	f.Fuzz(func(t *testing.T, text string) {
		target, err := todo.ParseTarget(text)
		if err != nil {
			return
		}
		if again, err := todo.ParseTarget(target.String()); err != nil || again != target {
			t.Fatalf("%q is %+v, and again %+v, %v", text, target, again, err)
		}
		items, _ := list.Select(target)
		for _, item := range items {
			if item.Done || item.Manual {
				t.Fatalf("%q selects %+v", text, item)
			}
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for _, n := range []int{5_000, 40_000} {
		var file bytes.Buffer
		for i := range n {
			fmt.Fprintf(&file, "- [ ] Fix fault %d #tag gh:%d\n  A note.\n", i, i)
		}
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				if _, err := todo.Parse(file.Bytes()); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
