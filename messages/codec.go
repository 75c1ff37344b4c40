package messages

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/goccy/go-json"
)

// Encode returns the JSON of one of muster's own types, all of which encode.
func Encode(v any) []byte {
	data, err := json.MarshalWithOption(v, json.DisableHTMLEscape())
	if err != nil {
		panic(fmt.Sprintf("encode %T: %v", v, err))
	}
	return data
}

// EncodeLine adds to lines what Encode returns, and a line end.
func EncodeLine(lines *bytes.Buffer, v any) {
	if err := json.NewEncoder(lines).EncodeWithOption(v, json.DisableHTMLEscape()); err != nil {
		panic(fmt.Sprintf("encode %T: %v", v, err))
	}
}

// Decode reads JSON that muster wrote into v, and ignores unknown fields. See also DecodeRequest.
func Decode(data []byte, v any) error { return json.Unmarshal(data, v) }

// A Nullable is a string that is JSON null when it is empty.
type Nullable string

var null = []byte("null")

// MarshalJSON implements json.Marshaler.
func (s Nullable) MarshalJSON() ([]byte, error) {
	if s == "" {
		return null, nil
	}
	return Encode(string(s)), nil
}

// A Duration is written as text, such as "30m".
type Duration time.Duration

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	if err != nil {
		return fmt.Errorf("%s is not a duration such as 90s or 30m", strconv.Quote(string(text)))
	}
	*d = Duration(parsed)
	return nil
}

// Head returns valid UTF-8 from at most the first limit bytes of s, followed by
// an ellipsis if there was more.
func Head(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit], "") + "…"
}
