package display

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"sync"
	"time"
)

const (
	// slow is how long something may take before people wonder.
	slow      = time.Second
	spinEvery = 100 * time.Millisecond
)

var frames = []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")

// Busy shows what is going on if that takes over a second, until done is
// called. A terminal gets a line that moves and is then erased, and anything
// else one plain line. Meanwhile p may be used, but no other printer on its terminal.
// While one thing is shown, another is not.
func (p *Printer) Busy(what string) (done func()) {
	if !p.busy.CompareAndSwap(false, true) {
		return func() {}
	}
	began, stop := time.Now(), make(chan struct{})
	var showing sync.WaitGroup
	showing.Go(func() {
		for frame, wait := 0, slow; ; frame, wait = frame+1, spinEvery {
			select {
			case <-stop:
				return
			case <-time.After(wait):
			}
			if !p.Terminal || os.Getenv("TERM") == "dumb" {
				p.Printf("%s...\n", what)
				return
			}
			line := fmt.Sprintf("%c %s (%s)", frames[frame%len(frames)],
				oneLine(what), time.Since(began).Round(time.Second))
			p.mu.Lock()
			p.spin(p.paint(Dim, fit(line, cmp.Or(p.Width, 80)-1)))
			p.mu.Unlock()
		}
	})
	return sync.OnceFunc(func() {
		close(stop)
		showing.Wait()
		p.write("")
		p.busy.Store(false)
	})
}

// spin replaces Busy's line, and erases it if line is empty. It needs p.mu.
func (p *Printer) spin(line string) {
	if p.spinning || line != "" {
		_, _ = io.WriteString(p.w, "\r"+line+"\x1b[K") // the next line of substance reports a broken stream
	}
	p.spinning = line != ""
}
