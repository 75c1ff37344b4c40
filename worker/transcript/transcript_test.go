package transcript

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestLongLogLosesItsMiddleAndNeverWaitsForTheLead(t *testing.T) {
	var stored strings.Builder
	back := make(chan struct{})
	log := must(newTranscript(filepath.Join(t.TempDir(), "log"), 20, func(file *os.File, offset int64) (int64, error) {
		<-back
		n, err := io.Copy(&stored, io.NewSectionReader(file, offset, math.MaxInt64))
		return offset + n, err
	}))(t)
	end := strings.Repeat("e", sectionEnd)
	log.Note("agent")
	fmt.Fprint(log, "beginning \xff", strings.Repeat("m", 1000), end)
	log.Note("check")
	fmt.Fprint(log, "short")
	close(back)
	noError(t, log.Close())
	equal(t, strings.Replace(stored.String(), end, "END", 1),
		"== agent\nbeginning \xff\n== the log is too long: 1000 bytes are left out here\nEND\n== check\nshort")
}
