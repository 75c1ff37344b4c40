package layer

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster/muster/worker/runner"
	"github.com/muster/muster/worker/sandbox"
	"github.com/muster/muster/worker/sandbox/sandboxtest"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newLayer returns a layer with those files in its home.
func newLayer(t *testing.T, names ...string) string {
	t.Helper()
	layer := filepath.Join(t.TempDir(), "layer")
	for _, name := range names {
		name = filepath.Join(layer, sandbox.HomePart, name)
		check(t, errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, nil, 0o600)))
	}
	return layer
}

// commit makes a setup whose layer has those files, and returns a use of it.
func commit(t *testing.T, s *Store, key string, names ...string) *Setup {
	t.Helper()
	_, draft, err := s.Find(t.Context(), key, true)
	check(t, err)
	_, err = draft.Begin(t.TempDir(), Filter{".cache/tool"})
	check(t, errors.Join(err, draft.Commit(newLayer(t, names...))))
	draft.Close(false)
	return find(t, s, key)
}

func find(t *testing.T, s *Store, key string) *Setup {
	t.Helper()
	setup, _, err := s.Find(t.Context(), key, false)
	check(t, err)
	return setup
}

func has(s *Setup, name string) bool {
	for _, layer := range s.Layers {
		if _, err := os.Stat(filepath.Join(layer, sandbox.HomePart, name)); err == nil {
			return true
		}
	}
	return false
}

func TestANewSetupStartsFromTheDownloadsOfTheLastAndTheOldestGo(t *testing.T) {
	s := NewStore(filepath.Join(t.TempDir(), "store"))
	held := commit(t, s, "held", ".cache/tool/one", ".cache/other", ".rc")
	for key := range strings.FieldsSeq("a b c") {
		setup := commit(t, s, key)
		if !has(setup, ".cache/tool/one") || has(setup, ".cache/other") || has(setup, ".rc") {
			t.Errorf("setup %s has the wrong files of the first", key)
		}
		setup.Release()
	}
	commit(t, s, "d")
	if find(t, s, "a") != nil || find(t, s, "c") == nil || !has(held, ".rc") {
		t.Errorf("the store has %q", s.list())
	}
}

func TestOthersWaitForADraftAndDoNotFailInTurn(t *testing.T) {
	s := NewStore(t.TempDir())
	for _, failed := range []bool{true, false} {
		_, first, err := s.Find(t.Context(), fmt.Sprint(failed), true)
		check(t, err)
		ended, end := context.WithCancel(t.Context())
		end()
		if _, _, err := s.Find(ended, fmt.Sprint(failed), true); err == nil {
			t.Error("a second caller did not wait")
		}
		// The draft ends once the second caller is about to wait.
		_, second, err := s.Find(onWait{t.Context(), func() { first.Close(failed) }}, fmt.Sprint(failed), true)
		if err != nil || (second == nil) != failed {
			t.Errorf("after a draft that failed (%t), the next caller gets %v (%v)", failed, second, err)
		}
	}
}

type onWait struct {
	context.Context
	do func()
}

func (c onWait) Done() <-chan struct{} {
	c.do()
	return c.Context.Done()
}

func TestOfTwoChecksFromOneStartOnlyTheFirstIsKept(t *testing.T) {
	s := NewStore(t.TempDir())
	first, second := commit(t, s, "key"), find(t, s, "key")
	check(t, errors.Join(first.Push(newLayer(t, "first")), second.Push(newLayer(t, "second"))))
	if now := find(t, s, "key"); !has(now, "first") || has(now, "second") {
		t.Errorf("the layers are %q", now.Layers)
	}
}

func TestMergedLayersLookTheSame(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts a dozen machines")
	}
	home, s := t.TempDir(), NewStore(t.TempDir())
	for _, name := range []string{"tool/removed", "tool/remade/old", "tool/stays"} {
		name = filepath.Join(home, name)
		check(t, errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, nil, 0o600)))
	}
	policy := sandbox.New(sandboxtest.Need(t), sandbox.Host{Home: home, Toolchains: []string{home + "/tool"}})
	commit(t, s, "key").Release()
	run := func(script string) string {
		setup := find(t, s, "key")
		defer setup.Release()
		var out strings.Builder
		c := runner.Command{Args: []string{"/bin/sh", "-ec", "cd " + policy.Home() + "; " + script}, Dir: "/", Stdout: &out, Stderr: &out}
		c.Sandbox = policy
		c.Sandbox.Machine = sandbox.Machine{Layer: newLayer(t), Below: setup.Layers}
		_, err := runner.Run(t.Context(), c)
		check(t, errors.Join(err, setup.Push(c.Sandbox.Machine.Layer)))
		return out.String()
	}
	run("mkdir -p remade turned; touch removed remade/old turned/old; echo 1 >file; ln -s file link")
	run("rm -r removed remade turned tool/removed tool/remade; mkdir remade tool/remade; touch remade/new tool/remade/new turned")
	for range maxLayers - 1 {
		run("echo 1 >>file")
	}
	const want = "./file ./remade/new ./tool/remade/new ./tool/stays ./turned\n8\n"
	if got := run("find . -type f | LC_ALL=C sort | xargs; wc -l <link"); got != want {
		t.Errorf("the home has:\n%swant:\n%s", got, want)
	}
	if left, _ := filepath.Glob(s.dir + "/*/layers/*"); len(left) != 1 {
		t.Errorf("the layers are %q", left)
	}
}
