package main_test

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/muster/muster/messages"
)

// The channels of a stand-in chat.
const (
	general = iota + 1
	website // a rule gives it the project web
	attic
	direct
)

// onEachChat runs a test on both services, with a fleet that has two projects and no default.
func onEachChat(t *testing.T, test func(u *user, c *chat, fleet *process, url string)) {
	t.Parallel()
	for name, standIn := range map[string]func(*user) *chat{"slack": newSlack, "telegram": newTelegram} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			u.configureReview("", "sources: {chat: {review: true}}\nrouting: {rules: [{match: {room_name: room-2}, project: web}]}")
			u.write("muster.yaml", strings.Replace(u.sh("cat ../muster.yaml"), "default_project: api\n", "", 1))
			fleet := u.serve("up")
			test(u, standIn(u), fleet, u.creds("bridge", "chat"))
		})
	}
}

func (u *user) countTasks() int {
	return len(decode[[]messages.Task](u, u.muster("ls", "--all", "--json")))
}

func TestFromAMentionToAPublishedChange(t *testing.T) {
	onEachChat(t, func(u *user, c *chat, _ *process, url string) {
		c.bridge(url)
		thread := c.say(general, stranger, nil, "The state is broken\nand has been for days")
		talk := c.say(general, robot, thread, "@bot I am a bot, do something")
		ask := c.say(general, member, talk, "🙂 @bot WAIT, and mend it")
		picker := c.shows(thread, "Which project")
		c.push(picker, stranger, "web")
		c.tells("Only the person who asked")
		c.push(picker, member, "api")
		c.shows(thread, "Task 1 has started")
		task := u.show("1")
		equal(u, "who asked for what", string(task.Project)+" "+string(task.Tier)+" "+task.Sender, "api team "+c.user(member))
		u.contains(task.Text, "WAIT, and mend it\n\n", c.user(stranger)+" (guest) wrote:\n> The state is broken\n> and has been for days\n", "(bot) wrote")
		equal(u, "the branch", task.Branch, "muster/wait-and-mend-it")

		c.say(general, member, ask, "@bot and hurry")
		c.shows(thread, "Task 1 has your message")
		u.eventually("the run that has it", func() bool { return u.show("1").Runs == 2 })
		u.write("go", "")
		first := c.shows(thread, "Task 1 is ready", "this is run 2", "1 file changed", "+1 -1 state", "was failing, now passes")
		equal(u, "the message that was edited", first.id, picker.id)

		c.say(general, member, &first, "Thanks, that looks right")
		c.say(general, stranger, &first, "@bot start again")
		c.shows(thread, "was not passed on", "tier guest")
		more := c.say(general, member, &first, "@bot MORE, please")
		second := c.shows(thread, "Task 1 is ready", "this is run 3")
		c.push(first, member, "Approve")
		c.tells("look at the change again")
		c.push(second, stranger, "Approve")
		c.tells("tier guest may not review")
		equal(u, "the state", u.show("1").State, messages.Ready)
		c.push(second, member, "Approve")
		equal(u, "the buttons left", len(c.shows(thread, "Task 1 is published", "this is run 3").buttons), 0)
		equal(u, "the tree approved", u.show("1").Approval.Tree, string(u.show("1").Tree))

		c.deliver(more) // as rework it is spent, and it must not become a task now
		c.settle()
		equal(u, "the tasks", u.countTasks(), 1)
		c.say(general, member, &second, "@bot Web: do it BADLY")
		bad := c.shows(thread, "Task 2 is ready", "cannot be approved here")
		equal(u, "its approve button", bad.buttons["Approve"], "")
		u.contains(u.show("2").Text, "this is run 3")
		c.push(bad, member, "Reject")
		c.shows(thread, "Task 2 was rejected")
	})
}

func TestFilesQuestionsAndFollowUpsInAThread(t *testing.T) {
	onEachChat(t, func(u *user, c *chat, _ *process, url string) {
		const agent = `case $(cat) in
			*thanks*) echo "welcome, again" ;;
			*blue*) cat "$MUSTER_IN"/* ;;
			*) echo "Which colour: red or green?" >"$MUSTER_OUT/question" ;;
		esac`
		u.write("muster.yaml", fmt.Sprintf("sources: {chat: {review: true}}\ndefault_preset: p\n"+
			"presets: {p: {agent: asker}}\nagents: {asker: {command: [sh, -c, %q]}}\n", agent))
		u.eventually("the new configuration", func() bool { return u.finish("thanks").Agent == "asker" })
		first := u.countTasks() + 1
		c.bridge(url)
		c.shows(c.share(attic, member, nil, "@bot paint", lostFile), "No task was started", "notes.txt could not be")

		thread := c.share(general, stranger, nil, "it looks like this", "a screenshot;")
		ask := c.share(general, member, thread, "@bot paint it", "a sketch;")
		question := c.shows(thread, "has a question", "Which colour: red or green?")
		equal(u, "whether it notifies", question.id != c.shows(thread, "waits for your answer").id, true)
		c.share(general, member, &question, "@bot blue", "a swatch;")
		c.shows(thread, fmt.Sprint("Task ", first, " is done"), "a screenshot;", "a sketch;", "a swatch;")
		equal(u, "the answer's files", len(u.show(fmt.Sprint(first)).Conversation[1].Attachments), 1)

		c.say(general, member, ask, "@bot thanks")
		c.shows(thread, fmt.Sprint("Task ", first+1, " is done"), "welcome, again")
		equal(u, "what it follows", u.show(fmt.Sprint(first+1)).Follows, fmt.Sprint(first))
	})
}

func TestCandidatesAreNamedAndPickedInAChat(t *testing.T) {
	onEachChat(t, func(u *user, c *chat, _ *process, url string) {
		c.bridge(url)
		ask := c.say(general, member, nil, "@bot api: candidates:usual,cheap mend it")
		card := c.shows(ask, "Task 1 is ready", "usual, run 1 (current): check passed", "cheap, run 2: check passed")
		c.push(card, member, "Pick cheap (run 2)")
		c.shows(ask, "Task 1 is ready", "cheap, run 2 (current)")
		equal(u, "the text", u.show("1").Text, "mend it")
	})
}

func TestACardFollowsATelegramGroupThatBecomesASupergroup(t *testing.T) {
	u := newUser(t)
	u.configureReview("", "sources: {chat: {review: true}}")
	u.serve("up")
	c := newTelegram(u)
	c.bridge(u.creds("bridge", "chat"))
	c.shows(c.say(general, member, nil, "@bot WAIT"), "Task 1 has started")
	c.locked(func() { c.moved = general })
	u.write("go", "")
	var card *post
	u.eventually("a message in the supergroup", func() bool {
		c.locked(func() { card = c.posts[len(c.posts)-1] })
		return card.channel == general+1
	})
	c.shows(card, "Task 1 is ready")
	c.say(general+1, member, card, "@bot MORE")
	equal(u, "the message that was edited", c.shows(card, "Task 1 is ready", "this is run 2").id, card.id)
}

func TestARestartedBridgeLosesNoReplyAndStartsNoTaskTwice(t *testing.T) {
	onEachChat(t, func(u *user, c *chat, fleet *process, url string) {
		bridge := c.bridge(url)
		ask := c.say(website, member, nil, "@bot WAIT")
		running := c.shows(ask, "Task 1 has started")
		equal(u, "the rule's project", u.show("1").Project, "web")
		bridge.signal(syscall.SIGTERM).exits(0)
		u.write("go", "")
		u.reaches("1", messages.Ready)
		c.deliver(ask)
		bridge = c.bridge(url)
		equal(u, "the message that was edited", c.shows(ask, "Task 1 is ready").id, running.id)
		c.bridge(url).fails(1, "another bridge runs")
		c.settle()

		// With its state gone too, only the lead knows the key.
		bridge.signal(syscall.SIGKILL).exits(-1)
		u.check(os.RemoveAll(u.path(".local/state/muster/bridges")))
		c.deliver(ask)
		bridge = c.bridge(url).says("bridge started")
		c.settle()
		equal(u, "the tasks", u.countTasks(), 1)

		fleet.signal(syscall.SIGTERM).exits(0)
		vague := c.say(general, member, nil, "@bot mend something")
		picker := c.shows(vague, "Which project")
		late := c.say(attic, member, nil, "@bot api: mend it")
		bridge.says(`3","user_id"`).signal(syscall.SIGKILL).exits(-1)
		u.serve("up", "--listen", fleet.address())
		c.bridge(url)
		c.shows(late, "Task 2 is ready")
		c.push(picker, member, "No project")
		c.shows(vague, "Task 3 is done")
	})
}

func TestTroubleInAChatHoldsUpNothingAndTextStaysText(t *testing.T) {
	onEachChat(t, func(u *user, c *chat, _ *process, url string) {
		u.write("muster.yaml", "sources: {chat: {review: true}}\ndefault_preset: p\npresets: {p: {agent: echo}}\n")
		u.eventually("the new configuration", func() bool { return u.finish("hello").Agent == "echo" })
		c.locked(func() { c.closed, c.troubles = attic, []int{http.StatusBadGateway, http.StatusTooManyRequests} })
		bridge := c.bridge(url)
		c.say(attic, member, nil, "@bot into the void")
		bridge.says("the chat refused a message")

		hostile := "@channel @someone /start *bold* <b>x</b> [a](http://example.com) "
		ask := c.say(direct, member, nil, hostile+"&lt;!channel&gt; "+strings.Repeat("🙂", 6000))
		card := c.shows(ask, "is done", "@channel @someone /start *bold*", "🙂…", "has the whole answer")
		equal(u, "whether the service would act on the answer", strings.ContainsAny(card.active, "@/*<["), false)
		c.shows(c.say(general, stranger, nil, "@bot let me in"), "was refused", "tier guest is not admitted")
		c.shows(c.say(general, member, nil, "@bot"), "Tell me what to do")
	})
}

func TestADeletedCardComesBackAndCancels(t *testing.T) {
	onEachChat(t, func(u *user, c *chat, _ *process, url string) {
		c.bridge(url)
		ask := c.say(general, member, nil, "@bot in api, WAIT")
		card := c.shows(ask, "Task 1 has started")
		c.locked(func() { c.find(card.id).deleted = true })
		c.push(card, member, "Cancel")
		c.shows(ask, "Task 1 was cancelled")
		equal(u, "the text", u.show("1").Text, "WAIT")
	})
}

func TestABridgeSaysWhatItLacks(t *testing.T) {
	u := newUser(t)
	u.configure("")
	u.serve("lead")
	url := u.creds("bridge", "chat")
	for _, c := range []*chat{newSlack(u), newTelegram(u)} {
		args, _ := c.flags()
		u.start("bridge", args[0], args[1], args[2]).fails(2, "_BOT_TOKEN holds no")
		c.bridge("").fails(2, "muster creds bridge")
		c.bridge(u.creds("member", "someone")).fails(2, "muster creds bridge")
		c.bridge(url, "--owner", "@someone").fails(2, "user id")
		c.bridge(url, "--token-file", map[string]string{"slack": "xoxb-" + chatSecret, "telegram": telegramToken}[args[0]]).fails(2, "name of a file")
		c.bridge(url, "--token-file", u.write("wrong", "xoxb-1 xapp-1 1:"+chatSecret)).fails(1, "does not let the bot in")
	}
}

func TestTheJavaScriptBridge(t *testing.T) {
	dir, _ := filepath.Abs("../../deploy/bridge-js")
	node, err := exec.LookPath("node")
	if err == nil {
		_, err = os.Stat(filepath.Join(dir, "node_modules"))
	}
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip("needs node, and `npm ci` in deploy/bridge-js")
	}
	u := newUser(t)
	u.write("muster.yaml", "sources: {mychat: {default_tier: team}}\ndefault_preset: p\npresets: {p: {agent: echo}}\n")
	u.serve("up")
	bridge := u.with("MUSTER_URL="+u.creds("bridge", "mychat")).spawn("say \x1b[1mhello\n", node, filepath.Join(dir, "bridge.js"))
	bridge.says("Task 1 is done; nothing changed.\n\nsay [1mhello")
	u.contains(bridge.out.String(), "["+string(u.show("1").Key)+"] Task 1 is accepted.")
}
