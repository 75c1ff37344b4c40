package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/muster/muster/messages"
)

const reviewedFiles, inboxItems = 2000, 1000

// whenUsable is the time from the start of a navigation until the page has loaded, has had a
// key move the focus to its first item or file, and has drawn the frame that shows it.
const whenUsable = `window.usable = new Promise(done => addEventListener("load", () => {
	document.body.dispatchEvent(new KeyboardEvent("keydown", {key: "n", bubbles: true}));
	if (document.activeElement === document.body) document.body.dispatchEvent(new KeyboardEvent("keydown", {key: "j", bubbles: true}));
	requestAnimationFrame(() => setTimeout(() => done({
		ms: performance.now(), shown: document.querySelectorAll(".file, .item").length,
		focused: document.activeElement.closest(".file, .item") !== null,
	})));
}))`

// browser times the dashboard's two largest pages in Chromium, by the browser's own clock.
func (b *bench) browser(ctx context.Context) error {
	repo, _, err := b.newRepo(ctx, func(add func(path, content string)) error {
		for i := range reviewedFiles {
			add(fmt.Sprintf("src/d%d/f%d.go", i%40, i), repeat(60, func(n int) string { return fmt.Sprintf("var v%d = %d\n", n, i) }))
		}
		return nil
	})
	if err != nil {
		return err
	}
	s, err := b.newSite(fmt.Sprintf("projects: {p: {repo: %q, verify: 'true'}}\nagents: {shell: {command: [sh], free: true}}\n", repo))
	if err != nil {
		return err
	}
	up, out, err := s.start(ctx, "up", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--json")
	if err != nil {
		return err
	}
	defer up.stop()
	if _, err := out.ReadString('\n'); err != nil {
		return err
	}
	tab, base, stop, err := b.signIn(ctx, s)
	if err != nil {
		return err
	}
	defer stop()

	// Each round has a change of its own, which the lead has not read before.
	files, err := b.alternate(func() (float64, error) {
		const edit = `for f in src/*/*; do printf 'var w = %s\n' $$ 2 3 4 5 >>$f; done`
		if err := s.shellTask(ctx, edit, reviewedFiles, messages.Passed); err != nil {
			return 0, err
		}
		id, err := s.newest(ctx)
		if err != nil {
			return 0, err
		}
		took, err := usable(tab, base+"tasks/"+id, reviewedFiles)
		return took, errors.Join(err, s.does(ctx, "discard", id)())
	})
	if err != nil {
		return err
	}
	tasks := filepath.Join(s.path, "tasks.jsonl")
	line := func(i int) string { return fmt.Sprintf(`{"text": "echo %d >note", "agent": "shell"}`+"\n", i) }
	if err := os.WriteFile(tasks, []byte(repeat(inboxItems, line)), 0o600); err != nil {
		return err
	}
	if err := s.does(ctx, "submit", "--file", tasks, "--wait")(); err != nil {
		return err
	}
	inbox, err := b.alternate(func() (float64, error) { return usable(tab, base, inboxItems) })
	if err != nil {
		return err
	}
	b.rows = append(b.rows,
		row{what: "a task's page with 2,000 files, until it is usable in Chromium", unit: "ms", ours: files[0], limit: 1000},
		row{what: "the inbox with 1,000 items, likewise", unit: "ms", ours: inbox[0], limit: 1000})
	return nil
}

// newest returns the id of the last task.
func (s *site) newest(ctx context.Context) (string, error) {
	listed, err := output(s.cli(ctx, "ls", "--all", "--limit", "1"))
	id, _, _ := strings.Cut(listed[strings.LastIndexByte(listed, '\n')+1:], " ")
	return id, err
}

// signIn starts Chromium, and returns its tab and the address under which the dashboard's pages lie.
func (b *bench) signIn(ctx context.Context, s *site) (tab context.Context, base string, stop func(), err error) {
	link, err := output(s.cli(ctx, "dashboard"))
	if err != nil {
		return nil, "", nil, err
	}
	ctx, stopProcess := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.DisableGPU, chromedp.WindowSize(1280, 900), chromedp.NoInheritEnv, chromedp.Env("PATH=/usr/bin:/bin", "HOME="+b.dir),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))...)
	tab, stopTab := chromedp.NewContext(ctx)
	stop = func() {
		stopTab()
		stopProcess()
	}
	if err = chromedp.Do(tab, chromedp.Navigate(link)); err == nil {
		script := page.AddScriptToEvaluateOnNewDocumentParams{Source: whenUsable}
		_, err = chromedp.Call(tab, page.AddScriptToEvaluateOnNewDocument, script)
	}
	if err == nil {
		base, err = chromedp.Run(tab, chromedp.Evaluate[string]("location.href"))
	}
	if err != nil {
		stop()
	}
	return tab, base, stop, err
}

// usable opens a page, which must list so many files or items.
func usable(tab context.Context, url string, want int) (float64, error) {
	if err := chromedp.Do(tab, chromedp.Navigate(url)); err != nil {
		return 0, err
	}
	type result struct {
		MS      float64 `json:"ms"`
		Shown   int     `json:"shown"`
		Focused bool    `json:"focused"`
	}
	got, err := chromedp.Run(tab, chromedp.Evaluate[result]("usable", chromedp.EvalAwaitPromise))
	if err == nil && (got.Shown != want || !got.Focused) {
		err = fmt.Errorf("the page lists %d of %d, and a key has moved the focus: %v", got.Shown, want, got.Focused)
	}
	return got.MS, err
}
