package step_test

import (
	"fmt"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/muster/muster/messages"
	. "github.com/muster/muster/worker/workertest"
)

const addSubmodule = "git -c protocol.file.allow=always submodule --quiet add "

func TestSubmodulesAreThereForTheAgentAndTheCheck(t *testing.T) {
	Slow(t)
	l, ran := NewRig(t), filepath.Join(t.TempDir(), "ran")
	inner := NewProject(t, "echo deep >deep")
	lib := NewProject(t, "echo one >lib; echo '*.o' >.gitignore; "+addSubmodule+inner.Repo+" inner")
	p := NewProject(t, "echo one >a; "+addSubmodule+"../"+filepath.Base(lib.Repo)+" vendor/lib; rm -rf vendor/lib; mkdir vendor/lib")
	p.Verify = "cat vendor/lib/lib vendor/lib/inner/deep"
	for i, script := range []string{
		`git submodule update --init; test -z "$(git status --porcelain)"; touch vendor/lib/lib vendor/lib/built.o`,
		`grep one vendor/lib/lib; test ! -e vendor/lib/built.o; git -C vendor/lib log --oneline`,
	} {
		e := l.Run(Scripted(strconv.Itoa(i), p, p.Verify+"; "+script+"; echo two >a"))
		Equal(t, fmt.Sprint(e.Outcome, " ", e.Status, e.Reason, e.FlagText()), "ok passed")
		Equal(t, e.Change.Stat.Files, 1)
		Has(t, e.Log, "one\ndeep\n== check passed")
	}
	e := l.Run(Scripted("2", p, "rm -r vendor"))
	Equal(t, fmt.Sprint(e.Status, e.FlagText()), "failed")
	e = l.Run(Scripted("4", p, "echo mine >vendor/lib/lib; touch vendor/lib/new; rm vendor/lib/inner/deep; echo two >a"))
	Has(t, e.LeftOut.Flags[0].Detail, "vendor/lib/lib, vendor/lib/new, vendor/lib/inner/deep")
	Has(t, e.Log, "+++ b/vendor/lib/lib\n@@ -1 +1 @@\n-one\n+mine")
	e = l.Run(Scripted("5", p, "grep one vendor/lib/lib; echo mine >vendor/lib/lib"))
	Equal(t, e.Outcome, messages.OutcomeFailed)
	Has(t, e.Reason, "inside a submodule")

	next := Commit(t, lib.Repo, "echo newer >lib")
	Commit(t, p.Repo, "git update-index --cacheinfo 160000,"+next+",vendor/lib; git config -f .gitmodules submodule.vendor/lib.update '!touch "+ran+"'")
	Equal(t, l.Run(Scripted("3", p, "grep newer vendor/lib/lib")).Outcome, messages.OutcomeOK)
	_, err := os.Stat(ran)
	Equal(t, os.IsNotExist(err), true)
}

func TestServedRepositoryCannotChooseAProgramOrALocalSubmodule(t *testing.T) {
	Slow(t)
	l, ran := NewRig(t), filepath.Join(t.TempDir(), "ran")
	local := NewProject(t, "echo private >a")
	repo := NewProject(t, addSubmodule+local.Repo+" sub").Repo
	server := httptest.NewServer(&cgi.Handler{
		Path: NeedProgram(t, "git"), Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + filepath.Dir(repo), "GIT_HTTP_EXPORT_ALL=1"},
	})
	defer server.Close()
	p := &messages.Project{Name: "p", Repo: server.URL + "/" + filepath.Base(repo)}
	Has(t, l.Run(Scripted("1", p, "true")).Reason, "transport 'file' not allowed")
	Commit(t, repo, "git config -f .gitmodules submodule.sub.url 'ext::touch "+ran+"'")
	Has(t, l.Run(Scripted("2", p, "true")).Reason, "transport 'ext' not allowed")
	Commit(t, repo, "git config -f .gitmodules submodule.sub.update none")
	Equal(t, l.Run(Scripted("3", p, "test ! -e sub/a")).Outcome, messages.OutcomeOK)
	Commit(t, repo, "git config -f .gitmodules submodule.sub.update checkout; git config -f .gitmodules submodule.sub.url ../"+filepath.Base(local.Repo))
	Equal(t, l.Run(Scripted("4", p, "test -e sub/a")).Outcome, messages.OutcomeOK)
}

func TestLFSFilesAreThereAndOnlyRealEditsAreCaptured(t *testing.T) {
	Slow(t)
	NeedProgram(t, "git-lfs")
	l := NewRig(t)
	p := NewProject(t, "git lfs install --local >&2; git lfs track '*.dat' >&2; echo real >x.dat; echo other >y.dat; echo one >a")
	p.Verify = "grep real x.dat"
	for i := range 2 {
		e := l.Run(Scripted(strconv.Itoa(i), p, `grep real x.dat; touch x.dat; test -z "$(git status --porcelain)"
			rm y.dat; git checkout y.dat; grep other y.dat; echo two >a; git commit -qam mine`))
		Equal(t, fmt.Sprint(e.Outcome, " ", e.Status, e.Reason, e.FlagText()), "ok passed")
		Equal(t, strings.Contains(e.Patch, ".dat"), false)
	}
	e := l.Run(Scripted("2", p, "echo really >x.dat"))
	Equal(t, e.Status, messages.Passed)
	Has(t, e.Patch, "+really")
}
