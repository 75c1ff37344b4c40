package telegram

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/PaulSonOfLars/gotgbot/v2"

	"github.com/muster/muster/cmd/internal/bridge"
)

// filesOf returns the file of a message, if it has one.
func (c *Chat) filesOf(m *gotgbot.Message) []bridge.File {
	file := func(fileID, name, extension string, size int64) []bridge.File {
		return []bridge.File{{
			Name: cmp.Or(name, "message-"+id(m.MessageId)+extension), Size: size,
			Fetch: func(ctx context.Context, w io.Writer) error { return c.fetch(ctx, fileID, w) },
		}}
	}
	switch {
	case m.Document != nil: // an animation is one too
		return file(m.Document.FileId, m.Document.FileName, "", m.Document.FileSize)
	case len(m.Photo) > 0:
		largest := m.Photo[len(m.Photo)-1]
		return file(largest.FileId, "", ".jpg", largest.FileSize)
	case m.Video != nil:
		return file(m.Video.FileId, m.Video.FileName, ".mp4", m.Video.FileSize)
	case m.Audio != nil:
		return file(m.Audio.FileId, m.Audio.FileName, ".mp3", m.Audio.FileSize)
	case m.Voice != nil:
		return file(m.Voice.FileId, "", ".ogg", m.Voice.FileSize)
	default:
		return nil
	}
}

// fetch is refused for a file of more than 20 MB, which Telegram's own API gives to no bot.
func (c *Chat) fetch(ctx context.Context, fileID string, w io.Writer) error {
	file, err := c.bot.GetFileWithContext(ctx, fileID, nil)
	if err != nil {
		return classify(err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, file.URL(c.bot, nil), nil)
	if err != nil {
		return fmt.Errorf("%w: %w", bridge.ErrRefused, withoutURL(err))
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return withoutURL(err)
	}
	defer response.Body.Close()
	switch status := response.StatusCode; {
	case status == http.StatusOK:
		_, err = io.Copy(w, response.Body)
		return err
	case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests:
		return errors.New(response.Status)
	default:
		return fmt.Errorf("%w: %s", bridge.ErrRefused, response.Status)
	}
}

// withoutURL keeps the token, which a file's URL holds, out of the log and the chat.
func withoutURL(err error) error {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return failed.Err
	}
	return err
}
