package telegram

import (
	"testing"

	"github.com/PaulSonOfLars/gotgbot/v2"
)

func TestAnAlbumIsOneMessageWithAllItsFiles(t *testing.T) {
	c := New(API, "")
	for i, caption := range []string{"", "fix this", ""} {
		c.heard.note(&gotgbot.Message{
			MessageId: int64(i + 1), MediaGroupId: "g", Caption: caption, Photo: []gotgbot.PhotoSize{{FileId: "p"}},
		}, c.filesOf)
	}
	line, speaker := c.heard.whole(address{message: 3})
	if line.Text != "fix this" || len(line.Files) != 3 || line.Files[2].Name != "message-3.jpg" || speaker.message != 2 {
		t.Errorf("message %d speaks for %+v", speaker.message, line)
	}
}
