package check_test

import (
	"slices"
	"strings"
	"testing"

	. "github.com/muster/muster/worker/workertest"
)

func TestFlags(t *testing.T) {
	Slow(t)
	l := NewRig(t)
	key := "AKIA" + strings.Repeat("Q7", 8)
	p := NewProject(t, "echo one >a; touch LICENSE old.orig; echo "+key+" >known; printf '\\0' >old.bin")
	Equal(t, l.Run(Scripted("1", p, "echo two >a; mv known moved; rm old.bin old.orig; touch license.go")).FlagText(), "")

	a := Scripted("2", p, `mkdir -p .github/workflows .claude; touch .github/workflows/ci.yml TODO.md .claude/settings.json; rm LICENSE
		printf '\0\1' >new.bin; yes | head -c 2000000 | tr -d '\n' >big; echo " `+key+`" >>big; echo '* -diff' >.gitattributes`)
	e := l.Run(a)
	const want = "binary-file: new.bin\nedits-ci: .github/workflows/ci.yml\nedits-licence: LICENSE\nedits-todo: TODO.md\n" +
		"likely-secret: an AWS access key in big\nscratch-file: .claude/settings.json"
	Equal(t, e.FlagText(), want)
	Equal(t, slices.Equal(e.Change.Flags, e.Flags), true)
	Equal(t, l.Run(Scripted("3", p, "yes | head -c 2000000 >big")).FlagText(), "large-file: big")
	Equal(t, l.Run(Scripted("4", p, `printf '<<<<<<< a\n1\n=======\n2\n>>>>>>> b\n' >a`)).FlagText(), "conflict-markers: a")
}
