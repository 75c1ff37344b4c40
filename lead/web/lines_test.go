package web

import (
	"errors"
	"flag"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func init() { _ = flag.Set("rapid.seed", "1") } // -rapid.seed=0 tries other cases

func TestLinesDoNotDependOnWhereChunksEnd(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOf(rapid.StringMatching(`[aé ]{0,9}`)).Draw(t, "lines")
		var text []byte
		for _, line := range want {
			text = append(text, line+"\n"...)
		}
		var got []string
		l := lines{limit: logBytes, each: func(line string) { got = append(got, line) }}
		for chunk := range slices.Chunk(text, rapid.IntRange(1, 20).Draw(t, "size")) {
			_, _ = l.Write(chunk)
		}
		if !slices.Equal(got, want) || l.written != int64(len(text)) {
			t.Fatalf("got %q in %d bytes", got, l.written)
		}
	})
}

func TestALineWithoutEndStopsAtTheLimit(t *testing.T) {
	var got string
	l := lines{limit: 2 * maxLine, each: func(line string) { got = line }}
	if _, err := l.Write(make([]byte, 3*maxLine)); !errors.Is(err, errEnough) || len(got) != maxLine+len("…") {
		t.Errorf("got %d bytes and %v", len(got), err)
	}
}
