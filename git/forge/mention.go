package forge

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
)

// marker starts each comment of muster's. Its author tells nothing, since the token may be a person's.
const marker = "<!-- muster: "

var (
	// mention does not match an address, a team, or a longer name.
	mention = regexp.MustCompile(`(?i)(^|[^\w@/.-])@muster($|[^\w/.-]|\.(\s|$))`)
	address = regexp.MustCompile(`(?i)^@muster[,:]?(\s+|$)`)
)

// A Mention is a comment with which somebody who has write access turns to muster.
type Mention struct {
	Key  string // tells it from every other in the repository
	By   string
	Text string
}

func (c comment) ours() bool { return strings.HasPrefix(c.body, marker) }

// addressed reports whether the comment names muster, other than in a quotation or in code.
func (c comment) addressed() bool {
	if c.did == "" || c.ours() || !mention.MatchString(c.body) {
		return false
	}
	var prose strings.Builder
	source := []byte(c.body)
	_ = ast.Walk(goldmark.DefaultParser().Parse(text.NewReader(source)), func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		words, isText := n.(*ast.Text)
		if isText && entering {
			prose.Write(words.Value(source))
		}
		if !isText || !entering && (words.SoftLineBreak() || words.HardLineBreak()) {
			prose.WriteByte('\n')
		}
		if n.Kind() == ast.KindBlockquote || n.Kind() == ast.KindCodeSpan {
			return ast.WalkSkipChildren, nil
		}
		return ast.WalkContinue, nil
	})
	return mention.MatchString(prose.String())
}

// mentions returns those among the comments, in their order.
func (w *Watch) mentions(ctx context.Context, comments []comment) (found []Mention, err error) {
	for _, c := range comments {
		if !c.addressed() {
			continue
		}
		if writes, err := w.writes(ctx, c.author); err != nil {
			return nil, err
		} else if !writes {
			continue
		}
		said := cmp.Or(address.ReplaceAllString(strings.TrimSpace(c.body), ""), "Go on, as the comments say.")
		if place, onLine := strings.CutPrefix(c.did, commentedOn); onLine {
			said = "On " + oneLine(place) + ": " + said
		}
		found = append(found, Mention{c.key, c.author, said})
	}
	return found, nil
}

// generalComments returns those on an issue, or on a pull request as a whole, oldest first.
func (f *Forge) generalComments(ctx context.Context, number int64) (comments []comment, err error) {
	type fields struct {
		ID      int64
		User    account
		Body    string
		Created time.Time `json:"created_at"`
	}
	var all []fields
	if address := f.at("issues", number, "comments"); f.kind == Gitea { // it has no pages
		all, err = get[[]fields](ctx, f, address)
	} else {
		all, err = listing[fields]{address: address}.readMost(ctx, f)
	}
	for _, c := range all {
		comments = append(comments, comment{
			id: c.ID, key: fmt.Sprint("comment:", c.ID), time: c.Created, author: c.User.Login, did: "commented", body: c.Body,
		})
	}
	return comments, err
}

// Say makes sure that muster's one comment about a topic, on an issue or a pull request, has this text.
func (w *Watch) Say(ctx context.Context, number int64, topic, text string) error {
	_, err := call(ctx, w.Forge, fmt.Sprint("comment on #", number), func(ctx context.Context) (any, error) {
		first := marker + topic + " -->"
		body := map[string]string{"body": fmt.Sprintf("%s\n%.*s", first, maxBody, strings.TrimSpace(text))}
		comments, err := w.generalComments(ctx, number)
		if err != nil {
			return nil, err
		}
		method, address := http.MethodPost, w.at("issues", number, "comments")
		for _, c := range comments {
			if !strings.HasPrefix(c.body, first) {
				continue
			}
			// Anyone can copy the marker, and could edit their comment afterwards.
			if trusted, err := w.couldBeUs(ctx, c.author); err != nil || trusted && c.body == body["body"] {
				return nil, err
			} else if trusted {
				method, address = http.MethodPatch, w.at("issues/comments", c.id)
				break
			}
		}
		return w.ask(ctx, method, address, body, &struct{}{})
	})
	return err
}

// couldBeUs reports whether a user has write access, is an app, or is the token's.
func (w *Watch) couldBeUs(ctx context.Context, user string) (bool, error) {
	if strings.HasSuffix(user, "[bot]") {
		return true, nil
	} else if writes, err := w.writes(ctx, user); err != nil || writes {
		return writes, err
	}
	self, _, err := ifAllowed(w, "user", func() (account, error) { return get[account](ctx, w.Forge, w.api.JoinPath("user")) })
	return user != "" && self.Login == user, err
}
