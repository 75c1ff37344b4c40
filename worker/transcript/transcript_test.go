package transcript

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/muster/muster/messages"
)

func TestLongLogLosesItsMiddleAndNeverWaitsForTheLead(t *testing.T) {
	var stored strings.Builder
	back := make(chan struct{})
	log, err := New(filepath.Join(t.TempDir(), "log"), func(file *os.File, offset int64) (int64, error) {
		<-back
		n, err := io.Copy(&stored, io.NewSectionReader(file, offset, math.MaxInt64))
		return offset + n, err
	})
	if err != nil {
		t.Fatal(err)
	}
	log.limit = 20
	end := strings.Repeat("e", sectionEnd)
	log.Note("agent")
	fmt.Fprint(log, "beginning \xff", strings.Repeat("m", 1000), end)
	log.Note("check")
	fmt.Fprint(log, "short")
	close(back)
	if sum, err := log.Close(); err != nil || sum != messages.SumOf([]byte(stored.String())) {
		t.Errorf("the log closed with sum %q and error %v", sum, err)
	}
	const want = "== agent\nbeginning \xff\n== the log is too long: 1000 bytes are left out here\nEND\n== check\nshort"
	if got := strings.Replace(stored.String(), end, "END", 1); got != want {
		t.Errorf("got %q", got)
	}
}
