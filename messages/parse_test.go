package messages_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/muster/muster/messages"
)

func init() { _ = flag.Set("rapid.seed", "1") } // -rapid.seed=0 tries other cases

func ExampleParseSubmissions() {
	for _, p := range messages.ParseSubmissions([]byte(`[{"task": "fix it", "chat_id": -1001234567890123456}, {"text": 7}]`)) {
		fmt.Printf("%q %q %v\n", p.Text, p.Channel, p.Err)
	}
	// Output:
	// "fix it" "-1001234567890123456" <nil>
	// "" "" text must be a string, not 7
}

func TestWhatIsAccepted(t *testing.T) {
	for body, want := range map[string]messages.Submission{
		"fix it\n":                    {Text: "fix it\n"},
		"[WIP] fix it":                {Text: "[WIP] fix it"},
		"priority: urgent\ntext: x":   {Text: "priority: urgent\ntext: x"},
		"caf\xe9":                     {Text: "caf\ufffd"},
		"\ufeff {\"text\":\"x\"}\r\n": {Text: "x"},
		"[\n {\"text\":\"x\"}\n]":     {Text: "x"},
		`{"text":"{\"priority\":\"urgent\"}","other":{"priority":"low"}}`: {Text: `{"priority":"urgent"}`},
		`{"text":"x","priority":"URGENT","access_tier":"Team","key":12}`:  {Text: "x", Priority: messages.Urgent, Tier: messages.Team, Key: "12"},
		`{"text":"x","requested_worker":"w1","user_id":9,"project":null}`: {Text: "x", Target: "w1", Sender: "9"},
		`{"text":"x","reply_to":{ "id" : 12345678901234567890 }}`:         {Text: "x", ReplyTo: []byte(`{"id":12345678901234567890}`)},
	} {
		if got := messages.ParseSubmissions([]byte(body)); len(got) != 1 || got[0].Err != nil || !reflect.DeepEqual(got[0].Submission, want) {
			t.Errorf("%q gives %+v; want %+v", body, got, want)
		}
	}
}

func TestWhatIsRefused(t *testing.T) {
	for body, cause := range map[string]string{
		"":                                 "text is required",
		`{"text":" "}`:                     "text is required",
		`{"text":"x"`:                      "bad JSON",
		`{"text":"x"} {"text":"y"}`:        "bad JSON",
		`[{"text":"x"},`:                   "bad JSON",
		`{"text":"x","fan_out":"true"}`:    "fan_out must be a bool",
		`{"text":"x","priority":"high"}`:   "urgent, normal or low",
		`{"text":"x","access_tier":"god"}`: "owner, team",
		`{"text":"x","chat_id":[1]}`:       "chat_id must be a string or a number",
		`{"text":"x","model":"--help"}`:    "dash",
		`{"text":"x","unit":"u"}`:          "unit does not have the right shape",

		strings.Repeat("x", messages.MaxText+1):                                      "512 KiB",
		`{"text":"x","key":"` + strings.Repeat("k", 257) + `"}`:                      "key is 257 bytes",
		`{"text":"x","reply_to":"` + strings.Repeat("r", messages.MaxReplyTo) + `"}`: "reply_to is",
		`{"text":"x","reply_to":` + strings.Repeat("[", 1<<20):                       "bad JSON",
	} {
		if got := messages.ParseSubmissions([]byte(body)); len(got) != 1 || got[0].Err == nil || !strings.Contains(got[0].Err.Error(), cause) {
			t.Errorf("%.60q gives %.200v; want a refusal for %q", body, got[0].Err, cause)
		}
	}
}

// Were its key kept, the next request with another broken key would be dropped as a repeat.
func TestBrokenUnicodeInAnIDIsRefusedAndNotKept(t *testing.T) {
	for _, field := range []string{"\"key\":\"caf\xe9\"", `"key":"\ud800"`, "\"chat_id\":\"\xff\"", "\"reply_to\":[\"\xff\"]"} {
		got := messages.ParseSubmissions([]byte(`{"text":"x",` + field + "}"))[0]
		if !strings.Contains(fmt.Sprint(got.Err), "UTF-8") || !reflect.DeepEqual(got.Submission, messages.Submission{Text: "x"}) {
			t.Errorf("%q gives %+v", field, got)
		}
	}
}

// What is accepted must survive the log: it encodes to one line of valid JSON, and reads back the same.
func FuzzParseSubmissions(f *testing.F) {
	f.Add([]byte(`[{"text":"a\u0000\ud800","key":-1.5e3,"reply_to":{"a":[1,"\n"]},"unit":{"root":"r"}},{"own":{"plan":{"limits":{"run_timeout":"1s"}}},"task":"x"}]`))
	f.Add([]byte("{\"text\":\"\xff\",\"key\":\"\xfe\",\"reply_to\":\"\xfd\"}"))
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, p := range messages.ParseSubmissions(data) {
			line := messages.Encode(&p.Submission)
			var back messages.Submission
			if err := messages.Decode(line, &back); err != nil || !json.Valid(line) || bytes.ContainsRune(line, '\n') {
				t.Fatalf("%q encodes as %q: %v", data, line, err)
			}
			if p.Err == nil && (back.Text != p.Text || back.Key != p.Key || back.Channel != p.Channel) {
				t.Fatalf("%+v reads back as %+v", p.Submission, back)
			}
		}
	})
}

func TestABlobReadsWholeHoweverItsChunksWereRepeated(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		content := rapid.SliceOfN(rapid.Byte(), 0, 200).Draw(t, "content")
		var stored []messages.Chunk
		for end := 0; end < len(content); {
			from := rapid.IntRange(0, end).Draw(t, "from")
			to := rapid.IntRange(from+1, len(content)).Draw(t, "to")
			_, _ = messages.WriteChunks("b", int64(from), bytes.NewReader(content[from:to]), func(c messages.Chunk) error {
				c.Cursor = uint64(len(stored) + 1)
				stored = append(stored, messages.ReadChunk(c.Header(), bytes.Clone(c.Data)))
				return nil
			})
			end = max(end, to)
		}
		var got bytes.Buffer
		_, err := new(messages.BlobReader).CopyTo(&got, func(q messages.ChunkQuery) (messages.Chunk, error) {
			return append(stored, messages.Chunk{})[q.Cursor], nil
		})
		if err != nil || !bytes.Equal(got.Bytes(), content) {
			t.Fatalf("got %q, %v", got.Bytes(), err)
		}
	})
}
