package lead

import (
	"cmp"
	"sync"

	"github.com/muster/muster/lead/config"
)

// A configuration is the last good configuration, and what is wrong with the
// edit after it. It outlives terms.
type configuration struct {
	edited chan struct{}
	// unread is Options.ConfigError: there is no good one, and current only stands in.
	unread error

	mu      sync.Mutex
	current *config.Config
	err     error
}

func newConfiguration(current *config.Config, unread error) *configuration {
	return &configuration{current: current, unread: unread, edited: make(chan struct{}, 1)}
}

func (c *configuration) set(next *config.Config, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.err = err
	if err == nil {
		c.current = next
	}
	signal(c.edited)
}

func (c *configuration) get() (*config.Config, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.current, c.err
}

func (c *configuration) status() (path string, problem error) {
	current, err := c.get()
	return current.Path, cmp.Or(err, c.unread)
}
