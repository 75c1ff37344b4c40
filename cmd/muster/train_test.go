package main_test

import (
	"net/http"
	"testing"

	"github.com/muster/muster/messages"
)

func TestATrainLandsAllButItsCulpritAndWhatBuildsOnThat(t *testing.T) {
	u := newUser(t)
	u.sh("git clone -q --bare . ../remote.git")
	u.write("muster.yaml", `projects: {api: {repo: remote.git, verify: 'test ! -e a || test ! -e clash', publish: push}}
agents: {shell: {command: [sh, -c, 'read -r line; [ "$MUSTER_RUN" = 1 ] || line="git clean -qf clash; git rm -qf --ignore-unmatch clash; echo c >c"; eval "$line"'], free: true}}
presets: {usual: {agent: shell}}
default_preset: usual
`)
	_, link := u.serve("up", "--http", "127.0.0.1:0").site()
	u.feed(`{"key": "b", "text": "read -r a <a && echo b >b", "after": ["a"]}
{"key": "a", "text": "echo a >a"}
{"key": "c", "text": "echo c >clash; echo Done"}
{"text": "echo d >d", "after": ["c"]}
{"text": "echo e >e"}
`, "submit", "--file", "-", "--batch", "night", "--wait").exits(0)
	landed := func() string { return u.remote("log --reverse --format=%s --grep=Muster-Task") }

	u.start("approve", "--batch", "night", "--publish").fails(1, "task 3 ", "not published", "does not pass the check")
	equal(u, "the commits", landed(), "echo a >a\nread -r a <a && echo b >b\necho e >e")
	u.contains(string(u.show("4").Reason), "it builds on task 3")
	v := u.visit(link)
	equal(u, "the inbox", v.inbox(), "Failed runs and publications 3 Approved, and not landed 4")
	u.contains(v.page("tasks/3", nil, http.StatusOK), `class="said muster" open`, "It was not published")

	u.muster("rework", "3", "use another name", "--wait")
	u.eventually("task 4 to be moved", func() bool {
		moved := u.show("4")
		return moved.State == messages.Ready && !moved.Verify.Outdated && !moved.Held
	})
	u.muster("approve", "4", "3", "--publish")
	equal(u, "the files", u.remote("diff --name-only HEAD~2 HEAD"), "c\nd")
}
