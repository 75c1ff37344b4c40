package command

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/display"
)

var update = flag.Bool("update", false, "rewrite the generated part of docs/commands.md")

const (
	referencePath = "../../../docs/commands.md"
	generatedMark = "<!-- The rest is made from the commands' help: go test ./cmd/internal/command -update -->\n"
)

// sharedFlags are described once, and not under each command that has them.
var sharedFlags = []string{"data", "url-file", "server", "creds", "tls-ca", "sandbox", "config", "json"}

func quietRoot() *cobra.Command {
	return newRoot(&cli.Streams{Out: display.New(io.Discard), Err: display.New(io.Discard)})
}

func TestTheCommandReferenceIsCurrent(t *testing.T) {
	page, err := os.ReadFile(referencePath)
	if err != nil {
		t.Fatal(err)
	}
	written, _, _ := strings.Cut(string(page), generatedMark)
	want := written + generatedMark + reference(quietRoot())
	if *update {
		if err := os.WriteFile(referencePath, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if string(page) != want {
		t.Error("docs/commands.md is out of date; run: go test ./cmd/internal/command -update")
	}
}

func TestEveryCommandHasAnExample(t *testing.T) {
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("the help of `%s` has no example of it", cmd.CommandPath())
		}
		for _, sub := range cmd.Commands() {
			visit(sub)
		}
	}
	visit(quietRoot())
}

// A referenceWriter turns the commands' help into Markdown.
type referenceWriter struct {
	strings.Builder
	shared []*pflag.Flag
}

func reference(root *cobra.Command) string {
	w := &referenceWriter{}
	run, _, _ := root.Find([]string{"run"})
	for _, name := range sharedFlags {
		w.shared = append(w.shared, run.Flag(name))
	}
	w.WriteString("\n## Flags that commands share\n\nA command has those of these that apply to it.\n")
	w.flags(w.shared)
	for _, group := range append(root.Groups(), &cobra.Group{Title: "The shell"}) {
		fmt.Fprintf(w, "\n## %s\n", strings.TrimSuffix(group.Title, ":"))
		for _, cmd := range root.Commands() {
			if cmd.GroupID == group.ID {
				w.command(cmd)
			}
		}
	}
	return w.String()
}

func (w *referenceWriter) command(cmd *cobra.Command) {
	name := strings.TrimPrefix(cmd.CommandPath(), "muster ")
	if cmd.Long != "" || !cmd.HasSubCommands() { // otherwise it only holds other commands
		fmt.Fprintf(w, "\n### %s\n\n```sh\n%s\n```\n", name, strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n")[1:])
		fmt.Fprintf(w, "\nUsage: `%s`\n", strings.TrimSuffix(cmd.UseLine(), " [flags]"))
		for paragraph := range strings.SplitSeq(cmp.Or(cmd.Long, cmd.Short+"."), "\n\n") {
			w.paragraph(paragraph)
		}
		var own []*pflag.Flag
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			same := func(shared *pflag.Flag) bool { return shared.Name == f.Name && shared.Usage == f.Usage }
			if !f.Hidden && !slices.ContainsFunc(w.shared, same) {
				own = append(own, f)
			}
		})
		w.flags(own)
	}
	if name != "completion" { // cobra has one command for each shell
		for _, sub := range cmd.Commands() {
			w.command(sub)
		}
	}
}

// paragraph keeps the columns of a text that has indented lines.
func (w *referenceWriter) paragraph(text string) {
	if strings.Contains("\n"+text, "\n  ") {
		fmt.Fprintf(w, "\n```text\n%s\n```\n", text)
	} else {
		fmt.Fprintf(w, "\n%s\n", markdown(text))
	}
}

func (w *referenceWriter) flags(flags []*pflag.Flag) {
	if len(flags) > 0 {
		w.WriteString("\n| flag | meaning |\n| --- | --- |\n")
	}
	for _, f := range flags {
		value, usage := pflag.UnquoteUsage(f)
		name := strings.TrimSpace("--" + f.Name + " " + value)
		if f.Shorthand != "" {
			name = "-" + f.Shorthand + ", " + name
		}
		if !slices.Contains([]string{"", "false", "0", "0s", "[]"}, f.DefValue) {
			usage += " (default: " + f.DefValue + ")"
		}
		fmt.Fprintf(w, "| `%s` | %s |\n", name, strings.ReplaceAll(markdown(usage), "|", `\|`))
	}
}

// code matches what is in backticks already, a flag or a variable.
var code = regexp.MustCompile("`[^`]*`|\\B--[a-z][a-z-]*|\\$[A-Z][A-Z_]+(/\\w+)?")

func markdown(help string) string {
	return code.ReplaceAllStringFunc(strings.ReplaceAll(help, "\n", " "), func(word string) string {
		return "`" + strings.Trim(word, "`") + "`"
	})
}
