package main_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/muster/muster/git/forge/giteatest"
	"github.com/muster/muster/messages"
)

// scriptedClaude knows the requests of the README and the guides. It looks for a reply
// before the request that it follows, since a fresh session is told both.
const scriptedClaude = `#!/bin/sh
case $(cat) in
*"failing test"*) echo fixed >state ;;
*"mention the flag"*) echo --version >README ;;
*"--version flag"*) echo 1.0 >version ;;
*"two decimals"*) echo 12.50 >total ;;
*"empty cart"*) echo refused >cart ;;
*"loyalty discount"*) echo loyalty >discount ;;
*"better name"*) echo "Which name?" >"$MUSTER_OUT/question" ;;
esac
echo '{"type": "result", "subtype": "success", "result": "Done.", "total_cost_usd": 0.1}'
`

var (
	fencedBlock = regexp.MustCompile("(?s)```(\\w+) ?(\\S*)\n(.*?)```")
	staysUp     = regexp.MustCompile(`^muster (up|lead|worker)\b`)
)

// A reader follows a page of the manual: they save each block that names a file, and type each line of shell.
type reader struct {
	*user
	own     *strings.Replacer      // puts the reader's own values in place of the page's examples
	before  map[string]func(*user) // what the page says in prose must happen before a line
	servers []*process
	printed map[string]string // by line
}

func newReader(u *user, own ...string) *reader {
	u.check(os.Mkdir(u.path("agents"), 0o700))
	u.check(os.Chmod(u.write("agents/claude", scriptedClaude), 0o700))
	model := httptest.NewServer(http.NotFoundHandler()) // the script calls none, and no default may reach out
	u.Cleanup(model.Close)
	return &reader{
		user:    u.with("PATH="+u.path("agents")+":"+bin, "ANTHROPIC_BASE_URL="+model.URL),
		own:     strings.NewReplacer(append(own, "make test", "test -s state")...),
		before:  map[string]func(*user){},
		printed: map[string]string{},
	}
}

func (r *reader) follow(page string) {
	r.Helper()
	for _, block := range fencedBlock.FindAllStringSubmatch(r.page(page), -1) {
		language, file, text := block[1], block[2], block[3]
		if file != "" {
			r.check(os.WriteFile(filepath.Join(r.dir, file), []byte(r.own.Replace(text)), 0o600))
		} else if language == "sh" {
			for line := range strings.Lines(text) {
				r.enter(strings.TrimSpace(line))
			}
		}
	}
	for line := range r.before {
		r.Errorf("%s no longer has the line %q", page, line)
	}
}

func (r *reader) enter(line string) {
	r.Helper()
	if prepare := r.before[line]; prepare != nil {
		prepare(r.user)
		delete(r.before, line)
	}
	typed := r.own.Replace(line)
	switch variable, exports := strings.CutPrefix(typed, "export "); {
	case strings.HasPrefix(typed, "go install "): // TestMain has built it
	case exports:
		r.user = r.with(r.sh(`printf %s ` + variable))
	case staysUp.MatchString(typed):
		r.servers = append(r.servers, r.spawn("", bin+"/sh", "-c", "exec "+typed).says(startedWords(typed)))
	default:
		r.printed[line] = r.sh(typed)
	}
}

func startedWords(command string) string {
	if strings.HasPrefix(command, "muster lead") {
		return "leading"
	}
	return "joined the fleet"
}

// stop presses Ctrl-C on what the reader left running, the latest first.
func (r *reader) stop() {
	for i := len(r.servers) - 1; i >= 0; i-- {
		r.servers[i].signal(syscall.SIGINT).exits(0)
	}
}

func TestTheReadmesCommandsWork(t *testing.T) {
	r := newReader(newUser(t))
	r.follow("README.md")
	r.contains(r.printed["muster diff 1"], "+fixed")
	equal(r.user, "the published file", r.sh("git show muster/fix-the-failing-test:state"), "fixed\n")
	equal(r.user, "the checkout's file", r.sh("cat state"), "broken\n")
}

func TestTheFirstGuideEndsInAMergedPullRequest(t *testing.T) {
	u := newUser(t)
	server := giteatest.Start(t)
	shop, token := server.Repo("shop", map[string]string{"state": "fine\n"}), server.Tokens[giteatest.Owner]
	u.write(".git-credentials", strings.Replace(server.URL, "//", "//"+giteatest.Owner+":"+token+"@", 1)+"\n")
	u.sh("git config --global credential.helper store; git clone -q " + shop.Remote + " ../shop")
	u.dir = u.path("shop")

	r := newReader(u, "git@github.com:acme/shop.git", shop.Remote, "GITHUB_TOKEN=your-token", "GITEA_TOKEN="+token,
		"muster up", "muster up --listen 127.0.0.1:0") // the usual port may be taken
	r.before["muster ls --all"] = func(u *user) {
		shop.Merge(1)
		u.reaches("1", messages.Merged)
	}
	r.follow("docs/first-pull-request.md")
	r.contains(r.printed["muster approve 1 --publish"], server.URL+"/owner/shop/pulls/1")
	r.contains(r.printed["muster ls --all"], "merged")
	equal(u, "the merged files", u.sh("git pull -q; cat version README"), "1.0\n--version\n")
	r.stop()
}

func TestTheSecondGuideLandsANightsWork(t *testing.T) {
	u := newUser(t)
	u.sh("git clone -q --bare . ../shop.git; git clone -q ../shop.git ../shop")
	u.dir = u.path("shop")

	r := newReader(u, "git@github.com:acme/shop.git", u.path("shop.git"),
		"--listen 0.0.0.0:4222 --advertise lead.example.com --http 127.0.0.1:4280", "--listen 127.0.0.1:0 --http 127.0.0.1:0")
	r.before["muster ls"] = func(u *user) { // the night passes
		u.reaches("1", messages.Ready)
		u.reaches("2", messages.Ready)
		u.reaches("3", messages.Asked)
	}
	r.follow("docs/first-night.md")
	r.contains(r.printed["muster workers"], "claiming", "claude")
	r.contains(r.printed["muster show 3"], "Which name?")
	r.contains(r.printed["muster stats"], "cheap")
	equal(u, "the landed files", u.sh("git pull -q; cat total cart discount"), "12.50\nrefused\nloyalty\n")
	equal(u, "the ticks", strings.Count(u.sh("cat TODO.md"), "[x]"), 3)
	equal(u, "the approvals", strings.Count(u.sh("git log"), "Approved-by: ann"), 3)
	r.stop()
}
