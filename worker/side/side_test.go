package side_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/sandbox"
	"github.com/muster/muster/worker/sandbox/sandboxtest"
	. "github.com/muster/muster/worker/workertest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestWhatARunSees(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	NoError(t, os.Mkdir(filepath.Join(home, ".rustup"), 0o700))
	l := NewRig(t, WithEnv("HOME="+home, "SECRET=s", "LISTED=l", "FOR_SETUP=f", "GIT_DIR=/nowhere", "GOCACHE=/shared"))
	p := NewProject(t, "echo one >a")
	const show = `echo "[$SECRET$LISTED$FOR_SETUP$GIT_DIR $RUSTUP_HOME $CI $(test $GOCACHE != /shared && echo own)]"`
	p.Env, p.SetupEnv, p.Setup, p.Verify = []string{"LISTED"}, []string{"FOR_SETUP"}, show, show
	e := l.Run(Scripted("7", p, show+`; echo $MUSTER_TASK $MUSTER_RUN $MUSTER_WORKER $MUSTER_BASE; pwd >b
		git config --global alias.left status; touch $TMPDIR/left $MUSTER_OUT/left`))
	for _, want := range []string{"[lf %s true own]", "[l %s  own]", "[l %s true own]"} {
		Has(t, e.Log, fmt.Sprintf(want, filepath.Join(home, ".rustup")))
	}
	Has(t, e.Log, "7 1 w1 "+e.Base)

	l = l.Restart()
	next := l.Run(Scripted("8", p, `pwd >b; git config alias.left || find $TMPDIR $MUSTER_OUT -name left`))
	Equal(t, next.Patch, e.Patch)
	Equal(t, strings.HasPrefix(next.Log, "== agent: script\n== check: "), true)
}

func TestGitFindsAFreshWorktreeUnchanged(t *testing.T) {
	t.Parallel()
	p := NewProject(t, "echo one >a")
	p.Verify = "git diff-index --exit-code HEAD"
	e := NewRig(t).Run(Scripted("1", p, p.Verify+" && echo two >a"))
	Equal(t, e.Status, messages.Passed)
}

func TestSixteenRunsStartTogetherWithPortsOfTheirOwn(t *testing.T) {
	Slow(t)
	l := NewRig(t)
	p, ports := NewProject(t, "echo one >a"), t.TempDir()
	p.Write, p.Network = []string{ports}, messages.Network{messages.NetworkOpen} // they share the host's loopback
	var runs []messages.Assignment
	for i := range 16 {
		runs = append(runs, Scripted(strconv.Itoa(i), p, `echo $MUSTER_TASK >a; git commit -qam mine; mkdir `+ports+`/$MUSTER_PORT || true
			echo $MUSTER_TASK >>`+ports+`/all; until [ $(wc -l <`+ports+`/all) -eq 16 ]; do sleep 0.1; done`))
	}
	l.Assign(runs...)
	for _, a := range runs {
		Has(t, l.Ending(a).Patch, "+"+a.Task+"\n")
	}
	Equal(t, len(Must(os.ReadDir(ports))(t)), 16+1)
}

func TestChecksStartPostgreSQLSideBySide(t *testing.T) {
	Slow(t)
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb")
	bin := filepath.Dir(NeedProgram(t, append(found, "initdb")[0]))
	if os.Geteuid() == 0 && sandboxtest.Best() != sandbox.Full {
		sandboxtest.AsNobody(t) // PostgreSQL refuses root
		return
	}
	l, marks := NewRig(t), t.TempDir()
	p := NewProject(t, "echo one >a")
	// Each server is still up when the other answers, and is left for muster to end.
	p.Write, p.Verify = []string{marks}, `set -e; PATH=`+bin+`:$PATH; export PGDATA=$TMPDIR/db PGPORT=$MUSTER_PORT PGHOST=127.0.0.1 PGUSER=me
		initdb --no-sync --no-locale -A trust -U me >/dev/null; pg_ctl -w -o "-k ''" start
		psql -c 'create table once (n int)' postgres; touch `+marks+`/$MUSTER_TASK
		until [ $(ls `+marks+` | wc -l) -eq 2 ]; do sleep 0.05; done; psql -c 'select * from once' postgres`
	p.NoEvidence = true
	runs := []messages.Assignment{Scripted("1", p, "touch b"), Scripted("2", p, "touch c")}
	l.Assign(runs...)
	for _, a := range runs {
		e := l.Ending(a)
		Equal(t, string(e.Status)+e.Output, "passed")
	}
}
