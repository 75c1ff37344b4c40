package main_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Who talks in a stand-in chat.
const (
	member   = 101
	stranger = 102
	robot    = 103
	theBot   = 900
)

// A post is a message in a stand-in chat.
type post struct {
	id, channel, author int
	parent              *post // what it answers
	text                string
	active              string            // the part of the bot's text in which the service would find mentions and markup
	buttons             map[string]string // data by label
	file                string            // what the file in it holds, if it has one
	deleted             bool
}

func (p *post) root() *post {
	for p.parent != nil {
		p = p.parent
	}
	return p
}

// A dialect is the wire format of one service. Its methods run under the chat's lock.
type dialect interface {
	flags() (args, env []string)
	user(n int) string
	botName() string
	message(p *post) any
	press(p *post, user int, data string) any
}

// A chat is what the stand-ins for Slack and Telegram share.
type chat struct {
	dialect
	u *user

	mu       sync.Mutex
	posts    []*post
	events   []any    // for the bridge, in order; nil once acknowledged
	notes    []string // answers to buttons
	troubles []int    // the HTTP statuses of the next writes
	closed   int      // a channel that the bot is not in
	moved    int      // a Telegram group that has become the supergroup after it
	quiet    time.Time
}

func (c *chat) locked(do func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	do()
}

func (c *chat) add(p post) *post {
	p.id = len(c.posts) + 1
	c.posts = append(c.posts, &p)
	return &p
}

func (c *chat) find(id int) *post {
	if id < 1 || id > len(c.posts) {
		return nil
	}
	return c.posts[id-1]
}

// trouble returns the status of a write. A 429 asks for a pause of 2 s, which must be kept.
func (c *chat) trouble() int {
	if time.Now().Before(c.quiet) {
		c.u.Errorf("the bridge wrote %v before the end of a pause", time.Until(c.quiet))
	}
	if len(c.troubles) == 0 {
		return http.StatusOK
	}
	status := c.troubles[0]
	if c.troubles = c.troubles[1:]; status == http.StatusTooManyRequests {
		c.quiet = time.Now().Add(2 * time.Second)
	}
	return status
}

func respond(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the bridge may have been killed
}

// say posts in a channel, or in answer to parent. @bot stands for the bot's name.
func (c *chat) say(channel, author int, parent *post, text string) (p *post) {
	c.locked(func() {
		p = c.add(post{channel: channel, author: author, parent: parent, text: strings.ReplaceAll(text, "@bot", c.botName())})
	})
	c.deliver(p)
	return p
}

// share is say with a file, which is named notes.txt. One that holds lostFile cannot be fetched.
func (c *chat) share(channel, author int, parent *post, text, file string) (p *post) {
	c.locked(func() {
		text = strings.ReplaceAll(text, "@bot", c.botName())
		p = c.add(post{channel: channel, author: author, parent: parent, text: text, file: file})
	})
	c.deliver(p)
	return p
}

const lostFile = "lost"

func (c *chat) serveFile(w http.ResponseWriter, id string) {
	n, _ := strconv.Atoi(id)
	c.locked(func() {
		if p := c.find(n); p == nil || p.file == lostFile {
			w.WriteHeader(http.StatusNotFound)
		} else {
			fmt.Fprint(w, p.file)
		}
	})
}

func (c *chat) deliver(p *post) {
	c.locked(func() { c.events = append(c.events, c.message(p)) })
}

func (c *chat) push(card post, user int, label string) {
	c.u.Helper()
	if card.buttons[label] == "" {
		c.u.Fatalf("there is no button %s among %v under %q", label, card.buttons, card.text)
	}
	c.locked(func() { c.events = append(c.events, c.press(&card, user, card.buttons[label])) })
}

// settle waits until the bridge has acknowledged everything.
func (c *chat) settle() {
	c.u.Helper()
	c.u.eventually("the acknowledgements", func() (done bool) {
		c.locked(func() { done = !slices.ContainsFunc(c.events, func(e any) bool { return e != nil }) })
		return done
	})
}

// cards returns what the bot's messages in a thread say now.
func (c *chat) cards(thread *post) (cards []post) {
	c.locked(func() {
		for _, p := range c.posts {
			if p.author == theBot && !p.deleted && p.root() == thread.root() {
				cards = append(cards, *p)
			}
		}
	})
	return cards
}

// shows waits for a message of the bot in the thread that has all these words.
func (c *chat) shows(thread *post, words ...string) (card post) {
	c.u.Helper()
	defer func() {
		if card.id == 0 {
			c.u.Logf("the thread has: %+v", c.cards(thread))
		}
	}()
	c.u.eventually(fmt.Sprintf("a message with %q", words), func() bool {
		for _, p := range c.cards(thread) {
			if !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(p.text, word) }) {
				card = p
			}
		}
		return card.id != 0
	})
	return card
}

// tells waits for the answer to a button.
func (c *chat) tells(text string) {
	c.u.Helper()
	c.u.eventually("the note "+text, func() (told bool) {
		c.locked(func() { told = strings.Contains(strings.Join(c.notes, "\n"), text) })
		return told
	})
}

// bridge starts the bridge, and at the test's end checks that it has printed no token.
func (c *chat) bridge(url string, more ...string) *process {
	args, env := c.flags()
	p := c.u.with(append(env, "MUSTER_URL="+url)...).start(slices.Concat([]string{"bridge"}, args, []string{"--team", c.user(member)}, more)...)
	c.u.Cleanup(func() {
		if log := p.err.String(); strings.Contains(log, chatSecret) {
			c.u.Errorf("the log holds a token:\n%s", log)
		} else if c.u.Failed() {
			c.u.Log(log)
		}
	})
	return p
}

const chatSecret = "not-a-real-token-0123456789"
