package main_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/muster/muster/messages"
)

func TestTheDashboardFollowsARunAndMovesNothing(t *testing.T) {
	u := newUser(t)
	u.configure("")
	_, link := u.serve("up", "--http", "127.0.0.1:0", "--slots", "1").site()
	b := u.browse(link)

	// The agent is a shell. In a rework it is given more than the script, so that ends with exit.
	script := "# " + markup + "\necho '→ Read " + markup + "'\n" + u.gate("go") +
		"\ni=0; while [ $((i += 1)) -le 99 ]; do echo line $i; done\necho line >>state\n" +
		"if [ $MUSTER_RUN = 1 ]; then " + u.gate("first") + "; else " + u.gate("second") + "; fi\nexit"
	b.open("new")
	submit := func() {
		b.until(fmt.Sprintf(`($(".compose textarea").value = %q)`, script), "exit")
		b.click(".compose button")
		b.shows("h1", "1 # "+markup)
	}
	submit()
	b.eval("history.back()")
	submit()
	equal(u, "the text", u.show("1").Text, script)
	b.shows(".log .tool", "Read "+markup)
	u.write("go", "")
	b.shows(".log", "line 99")
	equal(u, "how often the first step is shown", b.eval(`$$(".log .tool").length`), "1")

	b.check(b.resize(360, 740))
	b.eval(`$(".log").scrollTop = 50`)
	x, y := b.middle("[value=cancel]")
	u.write("first", "")
	b.shows("#decide", "Approve and publish")
	equal(u, "what is where Cancel was", b.eval(fmt.Sprintf(`document.elementFromPoint(%f, %f).closest("button, a")`, x, y)), "null")
	equal(u, "where the log is", b.eval(`$(".log").scrollTop`), "50")
	b.shows(".timeline", "run 1 starts on home", "its change awaits review")
	u.lacks(b.eval(`$("main").textContent`), "run.assigned", u.show("1").Why)

	// Another person's rework neither swaps the change nor lets it be approved.
	b.check(b.resize(1280, 900))
	b.click("#act > textarea")
	b.types("a draft")
	u.with("MUSTER_URL="+u.creds("member", "bob")).muster("reply", "1", "again")
	u.reaches("1", messages.Running)
	b.shows("#changed", "has changed")
	b.eval(`$(".files").seen = true`)
	b.press("approve-publish")
	b.shows("#problem", "bob asked for rework")
	u.contains(b.eval("sessionStorage.asked"), "Your reply is not sent")
	b.shows("#verdict", "Verdict of run 1")
	b.shows("#change", "before this rework")
	equal(u, "whether the diff is the one in which things were opened", b.eval(`$(".files").seen`), "true")

	// The keys stay with a comment as its diff is replaced. As commands, these would approve the change.
	b.click(".add td")
	b.types("half")
	u.write("second", "")
	b.shows("#decide", "Approve and publish")
	b.shows(".file summary", "+2")
	b.types(" a thought")
	b.shows("#pending textarea", "half a thought")
	b.until(`$("#problem").hidden`, "true")
	b.shows("#act > textarea", "a draft")

	refusesOtherPorts(b)
	b.open("tasks/1")
	b.press("reject")
	b.shows("#done", "Task 1: rejected")
	b.open("tasks/1")
	b.press("reply")
	b.shows("h1", "2 a draft")
	findsAFileAmongMany(b)
}

// findsAFileAmongMany goes to files whose rows are neither sent nor laid out at first.
func findsAFileAmongMany(b *browser) {
	b.open("tasks/" + b.finish(`i=100; while [ $((i += 1)) -le 250 ]; do echo "text $i" >f$i; done`).ID)
	b.click(".index [href='#file-99']")
	b.shows(".add", "text 200")
	b.types("/f170")
	b.shows(".add", "text 170")
	equal(b.user, "the files in sight", b.eval(`$$(".file").filter(f => f.checkVisibility()).length`), "1")
}

// refusesOtherPorts shows that a page on another port gets no cookie, and can send no form.
func refusesOtherPorts(b *browser) {
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if cookie := r.Header.Get("Cookie"); cookie != "" {
			b.Errorf("another port was sent the cookie %s", cookie)
		}
		fmt.Fprintf(w, `<html><form method=post action="%stasks/1"><button name=action value=discard>Go`, b.base)
	}))
	defer other.Close()
	b.check(b.navigate(other.URL))
	b.click("button")
	b.shows("body", "no requests from other sites")
}
