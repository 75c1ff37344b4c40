package main_test

import "testing"

func TestATaskOfRunGetsTodaysSettings(t *testing.T) {
	u := newUser(t)
	const agent = `echo "fixed$MARK" >state`
	equal(u, "with no configuration", u.start("run", "Mend it", "--exec", agent, "--json").task(0).Verify.Status, "none")
	u.muster("run", "Mend it too", "--exec", agent, "--verify", "true")

	u.write("repo/muster.yaml", `projects: {app: {repo: ., verify: 'test "$(cat state)" = fixed!', env: [MARK]}}`)
	u.start("approve", "1").fails(1, "check has changed", "recheck 1")
	equal(u, "today's check", u.start("recheck", "1", "--json").task(1).Verify.Status, "failed")
	u = u.with("MARK=!")
	equal(u, "a reply", u.start("reply", "1", "Again", "--json").task(0).Verify.Status, "passed")
	u.muster("approve", "1", "--publish")

	equal(u, "the check that a flag gave", u.start("recheck", "2", "--json").task(0).Verify.Command, "true")

	u.write("repo/muster.yaml", `projects: {app: {repo: ., verify: 'test -s state'}}`)
	equal(u, "a follow-up's check", u.start("reply", "1", "More", "--json").task(0).Verify.Command, "test -s state")
}
