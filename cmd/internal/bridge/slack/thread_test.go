package slack

import (
	"encoding/json"
	"testing"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/slackevents"
)

func TestPlainIsWhatWasTyped(t *testing.T) {
	for text, want := range map[string]string{
		"<@UBOT>, fix <http://main.py|main.py>":              "fix main.py",
		"ask <@U2> in <#C1|dev>, <!here|@here> <@UBOT>":      "ask @U2 in #dev, @here",
		"<https://example.com/?a&amp;b|this> <http://a.com>": "this (https://example.com/?a&b) http://a.com",
		"<@UBOT> a &lt;b&gt; &amp;lt; &copy;":                "a <b> &lt; &copy;",
	} {
		if got := (&Chat{user: "UBOT"}).plain(text); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}

func decode[T any](t *testing.T, data string) *T {
	t.Helper()
	v := new(T)
	if err := json.Unmarshal([]byte(data), v); err != nil {
		t.Fatal(err)
	}
	return v
}

func TestALineHasWhatABotSaysInBlocksAndAttachments(t *testing.T) {
	line := (&Chat{user: "UBOT"}).line(decode[slack.Msg](t, `{"bot_id": "B2", "text": "Alert", "blocks": [
		{"type": "header", "text": {"type": "plain_text", "text": "TypeError"}},
		{"type": "section", "text": {"type": "mrkdwn", "text": "a &lt; b"}, "fields": [{"type": "mrkdwn", "text": "prod"}]},
		{"type": "rich_text", "elements": [{"type": "rich_text_preformatted", "elements": [
			{"type": "text", "text": "at "}, {"type": "text", "text": "main.js:3"}]}]},
		{"type": "actions", "elements": [{"type": "button", "text": {"type": "plain_text", "text": "Resolve"}}]}
	], "attachments": [{"title": "Build 7", "fields": [{"title": "Job", "value": "lint"}]}]}`))
	if want := "Alert\nTypeError\na < b\nprod\nat main.js:3\nBuild 7\nJob: lint"; line.Text != want || !line.Bot {
		t.Errorf("got %q, want %q", line.Text, want)
	}
}

func TestAGroupMessageThatNamesTheBotBringsItsSnippetAndWhatItForwards(t *testing.T) {
	c := &Chat{user: "UBOT"}
	event := decode[slackevents.MessageEvent](t, `{"channel_type": "mpim", "user": "U1", "text": "<@UBOT> fix this",
		"files": [{"id": "F1", "name": "trace.txt", "mode": "snippet"}],
		"attachments": [{"is_share": true, "author_name": "Ann", "text": "It broke", "files": [{"name": "shot.png"}]}]}`)
	m := c.mention(event)
	if m == nil || m.Text != "fix this" || len(m.Files) != 1 || len(m.Forwarded) != 1 {
		t.Fatalf("got %+v", m)
	}
	if shared := m.Forwarded[0]; shared.Text != "Forwarded from Ann:\nIt broke" || shared.Files[0].Name != "shot.png" {
		t.Errorf("got %+v", shared)
	}
	event.Text = "ask <@UBOTTLE>"
	if c.mention(event) != nil {
		t.Error("talk among the group starts a task")
	}
}
