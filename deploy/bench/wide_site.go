package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"os"
	"path/filepath"
	"strings"
)

// The usual size of each input. The large one is ten times that.
const (
	usualRules, usualWorkers = 50, 20
	usualItems, usualTasks   = 500, 10_000
	usualFiles, usualLines   = 200, 100_000
	explained                = 1000 // submissions, at either size
)

const pickPolicy = `def pick(task, workers, affinity):
    return min([w for w in workers if w.labels.get("team") == "t1"], key=lambda w: w["load"]).name
`

// A sized site is `muster up` on inputs of so many times the usual size.
type sized struct {
	*site
	times     int
	repo      string
	stop      func()
	browser   http.Client
	dashboard string // the address under which its pages lie

	task       string // the id of the last one that ran a script
	restored   bool   // a backup has been shown to restore
	dispatched int
}

// repeat joins what line makes of each number below n.
func repeat(n int, line func(i int) string) string {
	var text strings.Builder
	for i := range n {
		text.WriteString(line(i))
	}
	return text.String()
}

func (b *bench) newSized(ctx context.Context, times int) (z *sized, err error) {
	z = &sized{times: times}
	z.repo, _, err = b.newRepo(ctx, func(add func(path, content string)) error {
		add("TODO.md", "## High\n\n"+repeat(usualItems*times, func(i int) string {
			return fmt.Sprintf("- [ ] Mend fault %d\n  A note.\n", i)
		}))
		return nil
	})
	if err != nil {
		return nil, err
	}
	// An item is in flight only once, so each round dispatches from a project of its own.
	projects := repeat(b.rounds+1, func(i int) string {
		return fmt.Sprintf("  p%d: {repo: %q, %s}\n", i, z.repo, unchecked)
	})
	config := "projects:\n" + projects + "default_project: p0\nagents: {shell: {command: [sh], free: true}}\n"
	if z.site, err = b.newSite(config); err != nil {
		return nil, err
	}
	task := func(i int) string {
		return fmt.Sprintf(`{"text": %q, "agent": "echo", "project": "none", "room_name": "r%d"}`+"\n", payload,
			i%(usualRules*times))
	}
	rule := func(i int) string { return fmt.Sprintf("- {match: {room_name: r%d}, to: 'label:team=t%d'}\n", i, i%5) }
	for name, content := range map[string]string{
		"tasks.jsonl": repeat(usualTasks*times, task), "explained.jsonl": repeat(explained, task),
		"rules.yaml":  "rules:\n" + repeat(usualRules*times, rule),
		"away.yaml":   "rules: [{exclude: home, match: {room_name: r0}}]",
		"custom.yaml": "policy: custom:pick.star:pick", "pick.star": pickPolicy,
	} {
		err = errors.Join(err, os.WriteFile(filepath.Join(z.path, name), []byte(content), 0o600))
	}
	err = errors.Join(err, b.git(ctx, z.repo, "config user.name bench", "config user.email bench@localhost"))
	if err != nil {
		return nil, err
	}
	return z, z.up(ctx)
}

// up starts the fleet and signs in to its dashboard.
func (z *sized) up(ctx context.Context) error {
	up, out, err := z.start(ctx, "up", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--slots", "100", "--json")
	if err != nil {
		return err
	}
	z.stop = up.stop
	z.browser.Jar, _ = cookiejar.New(nil) // it returns no error
	var at struct{ Dashboard string }
	if err = json.NewDecoder(out).Decode(&at); err == nil {
		_, z.dashboard, err = z.get(ctx, at.Dashboard)
	}
	if err != nil {
		up.stop()
		return fmt.Errorf("%s did not start: %w", up.cmd, err)
	}
	return nil
}

// get returns a page, and its address after any redirect.
func (z *sized) get(ctx context.Context, url string) (page, address string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return "", "", err
	}
	response, err := z.browser.Do(request)
	if err != nil {
		return "", "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("the dashboard answered %s", response.Status)
	}
	return string(body), response.Request.URL.String(), err
}
