package step_test

import (
	"strings"
	"testing"

	"github.com/muster/muster/messages"
	. "github.com/muster/muster/worker/workertest"
)

func TestLeftOutWorkIsOfferedToEachRunUntilItIsBack(t *testing.T) {
	Slow(t)
	const secret = "sesame-opens-all-doors"
	l := NewRig(t, WithEnv("DEPLOY_TOKEN="+secret))
	p := NewProject(t, "echo one >a")
	e := l.Run(Scripted("1", p, "echo two >a; printf '\\0"+secret+"' >bin; git stash -qu; touch b"))
	const flag = "a (in a stash), bin (in a stash)"
	Equal(t, e.LeftOut.Flags[0], messages.Flag{Name: messages.FlagLeftOut, Detail: flag})

	rework := func(script string) {
		a := Scripted("1", p, script)
		a.Run, a.From, a.LeftOut = e.Change.Run+1, e.Change, e.LeftOut
		e = l.Run(a)
	}
	rework("cat; touch c")
	Has(t, e.Log, flag+". It is kept as a patch in $MUSTER_OUT/left-out.patch")
	Equal(t, e.LeftOut.Flags[0].Detail, flag)
	rework("git apply --include=a $MUSTER_OUT/left-out.patch; echo more >>a")
	Equal(t, e.LeftOut.Flags[0].Detail, "bin (in a stash)")
	rework("git apply $MUSTER_OUT/left-out.patch; tr -d '\\0' <bin | tr a-z A-Z")
	Equal(t, e.LeftOut, nil)
	Equal(t, strings.Contains(e.Log, strings.ToUpper(secret)), false)
}

func TestARunFailsIfAllItsWorkIsLeftOut(t *testing.T) {
	Slow(t)
	e := NewRig(t).Run(Scripted("1", NewProject(t, "echo 'key filter=crypt' >.gitattributes"), "echo clear >key"))
	Equal(t, e.Outcome, messages.OutcomeFailed)
	Has(t, e.Reason, "key (under the git filter crypt")
	Equal(t, e.Change, nil)
}
