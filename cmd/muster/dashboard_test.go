package main_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"syscall"
	"testing"

	"github.com/muster/muster/messages"
)

const markup = `<img src=x onerror=alert(1)><u>`

// The agent runs the first line of its task. In a rework it keeps its prompt as its answer, and edits one word.
const reviewConfig = `projects:
  api: {repo: remote.git, verify: 'test -s state', publish: push, reviewer: critic}
  a-project-with-a-name-of-forty-seven-characters: {repo: remote.git}
default_project: api
agents:
  coder: {command: [sh, -c, 'if [ $MUSTER_RUN = 1 ]; then read -r line; eval "$line"; else cat >$MUSTER_OUT/answer; %s; fi'], free: true}
  critic: {command: [sh, -c, 'echo "[{\"path\":\"sum.js\",\"line\":31,\"text\":\"May *overflow*\"},{\"path\":\"sum.js\",\"line\":1,\"text\":\"Stale\"},{\"path\":\"state\",\"line\":1,\"text\":\"Untouched\"}]" >$MUSTER_OUT/findings.json'], free: true}
presets: {usual: {agent: coder}, critic: {agent: critic}}
default_preset: usual
`

// sumJS writes sum.js, whose line 31 returns an expression.
func sumJS(expression string) string {
	return `i=0; while [ $((i += 1)) -le 30 ]; do echo "// note $i"; done >sum.js; echo "return ` + expression + `;" >>sum.js`
}

// behindProxy starts a fleet whose dashboard is reached through TLS. restart stops it, calls meanwhile, and starts it again.
func (u *user) behindProxy() (restart func(meanwhile func())) {
	var inner output
	proxy := httptest.NewTLSServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			addresses := strings.Fields(inner.String())
			r.SetURL(&url.URL{Scheme: "http", Host: addresses[len(addresses)-1]})
			r.SetXForwarded()
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	})
	u.Cleanup(proxy.Close)
	var up *process
	start := func() {
		up = u.serve("up", "--http", "127.0.0.1:0", "--dashboard-url", proxy.URL)
		root, _ := up.site()
		fmt.Fprintln(&inner, strings.TrimPrefix(root, "http://"))
	}
	start()
	return func(meanwhile func()) {
		up.signal(syscall.SIGTERM).exits(0)
		meanwhile()
		start()
	}
}

// link returns one that signs in the holder of a credential.
func (u *user) link(role, name string) string {
	u.Helper()
	return strings.TrimSpace(u.with("MUSTER_URL=" + u.creds(role, name)).muster("dashboard"))
}

func TestAMorningsReviewBehindATLSProxy(t *testing.T) {
	inEachBrowser(t, func(u *user, browse func(string) *browser) {
		u.sh(sumJS("a - b") + "; git add .; git commit -qm Sum; git clone -q --bare . ../remote.git")
		u.write("muster.yaml", fmt.Sprintf(reviewConfig, sumJS("a + c")))
		restart := u.behindProxy()
		u.finish(sumJS("a + b") + `; i=0; while [ $((i += 1)) -le 7000 ]; do echo $i; done >a.lock; ` +
			`echo '` + markup + `' >'` + markup + `'; echo '**Bold** ` + markup + `' >$MUSTER_OUT/answer`)
		u.finish("echo 2 >two")
		u.finish("echo 3 >three")
		u.start("submit", "echo 4 >four", "--project", "a-project-with-a-name-of-forty-seven-characters", "--wait").exits(0)
		b := browse(u.link("member", "alice"))
		if !strings.HasPrefix(b.base, "https://") || strings.Contains(b.base, "token") || b.eval("document.cookie") != "" {
			u.Errorf("the address is %s, and scripts see the cookie %q", b.base, b.eval("document.cookie"))
		}
		b.shows(".item", "passed; 3 findings", "3 files +7,002")

		b.types("j\r")
		readsTheChange(b)
		b.click(".file[data-file='2'] .add td")
		b.types("use c")
		b.click("#act > textarea")
		b.types("Nearly")
		restart(func() {
			b.press("reply")
			b.shows("#problem", "What you typed is kept")
		})
		b.open("tasks/1")
		b.shows(".diff textarea", "use c")
		b.shows("#act > textarea", "Nearly")
		b.whileSending("reply", func() {
			b.click("#act > textarea")
			b.eval(`$("#act > textarea").selectionStart = 99`)
			b.types("PS")
		})
		b.shows("#done", "Task 1: back with the agent")
		b.shows("h1", "echo 2 >two")
		u.eventually("the rework", func() bool { return u.show("1").Runs == 2 })
		u.contains(string(u.reaches("1", messages.Ready).Answer), "Nearly\n\nOn `sum.js:31`:\n```\nreturn a + b;\n```\nuse c")

		b.open("tasks/1")
		b.shows(".said", "alice replied")
		equal(u, "what is left of the draft", b.eval(`$$("textarea").map(e => e.value).join("")`), "PS")
		b.shows(".file.viewed", "a.lock")
		b.types("l")
		b.shows("#change", "From run 1 to run 2", "1 file +1 −1")
		equal(u, "the changed words", b.eval(`$$("mark").map(e => e.textContent)`), "b,c")

		b.open("")
		b.shows(".item", "three")
		b.types("jjxjxa\r")
		b.shows("#done", "2 changes: approved, and being published")
		u.reaches("2", messages.Shipped)
		equal(u, "who approved", u.reaches("3", messages.Shipped).Approval.By, "alice")
		equal(u, "the state of the one that was not ticked", u.show("1").State, messages.Ready)

		for _, width := range []int{360, 900} {
			b.check(b.resize(width, 740))
			for _, path := range []string{"", "fleet", "new", "tasks/1", "tasks"} {
				b.open(path)
				b.until(fmt.Sprint("document.documentElement.scrollWidth <= ", width), "true")
			}
			b.until(`$(".task-link .clip").clientWidth > 60`, "true")
		}
		b.check(b.navigate(b.eval("location.origin")))
		b.shows(".items", "echo 4")
		b.click(".who")
		b.click("#account button")
		b.shows("body", "You are not signed in")
	})
}

func readsTheChange(b *browser) {
	b.shows(".said strong", "Bold")
	b.shows(".said", markup)
	b.shows(".file summary", markup, "a.locknewgenerated+7,000")
	b.middle(".file[data-file='2']")
	b.shows(".add + .aside .finding em", "overflow")
	b.shows(".same + .aside .finding", "Stale")
	equal(b.user, "the findings that are links", b.eval(`$$("#verdict a").map(a => a.textContent)`), "sum.js:31,sum.js:1")
	b.shows(".add .hljs-keyword", "return")
	b.shows(".add mark", "+")
	b.click(".gap [value=last]")
	b.shows(".diff", "// note 8", "3 unchanged lines")
	b.click(".file[data-file='1'] code")
	b.shows(".diff .add", "3000")
	b.types("v")
	b.shows("#viewed", "1 viewed")
}
