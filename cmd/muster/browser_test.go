package main_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
)

// An engine drives one tab. Its clicks and keys are real ones, and any error in its console fails the test.
type engine interface {
	navigate(url string) error
	// evaluate returns the value of an expression that is a string.
	evaluate(expression string) (string, error)
	clickAt(x, y float64) error
	// key presses one, for which "\r" is Enter.
	key(rune) error
	resize(width, height int) error
}

// A browser is a person's use of an engine.
type browser struct {
	*user
	engine
	base string // of the dashboard's pages
}

// inEachBrowser runs a test in Chromium and in Firefox.
func inEachBrowser(t *testing.T, test func(u *user, browse func(link string) *browser)) {
	t.Parallel()
	for name, start := range map[string]func(*user) engine{"chromium": startChromium, "firefox": startFirefox} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			test(u, func(link string) *browser { return u.signIn(start(u), link) })
		})
	}
}

// browse opens a link in Chromium.
func (u *user) browse(link string) *browser { return u.signIn(startChromium(u), link) }

func (u *user) signIn(e engine, link string) *browser {
	u.Helper()
	b := &browser{user: u, engine: e}
	b.check(b.resize(1280, 900))
	b.check(b.navigate(link))
	b.base = b.eval("location.href")
	return b
}

func (b *browser) open(path string) {
	b.Helper()
	b.check(b.navigate(b.base + path))
}

// eval returns the value of an expression as text, or the error, as while a page loads. There $ finds an element.
func (b *browser) eval(expression string) string {
	value, err := b.evaluate("String((($, $$) => " + expression +
		")(s => document.querySelector(s), s => [...document.querySelectorAll(s)]))")
	if err != nil {
		return err.Error()
	}
	return value
}

// until waits for the page's scripts to have started, and for an expression to hold one of its texts.
func (b *browser) until(expression, text string) (value string) {
	b.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		value = b.eval(`document.readyState == "complete" && (!$("main") || document.body.dataset.ready) && ` + expression)
		if strings.Contains(value, text) {
			return value
		} else if time.Now().After(deadline) {
			b.Fatalf("%s is %.500q, and not %q, on a page that says:\n%.3000s", expression, value, text,
				b.eval("document.body.innerText"))
		}
	}
}

// shows waits until the visible elements that match have each of these in their text.
func (b *browser) shows(selector string, texts ...string) {
	b.Helper()
	for _, text := range texts {
		b.until(fmt.Sprintf(`$$(%q).filter(e => e.checkVisibility()).map(e => e.value || e.textContent).join("\n")`, selector), text)
	}
	equal(b.user, "the number of elements that text has made", b.eval(`$$("main img:not([alt]), main script, main u").length`), "0")
}

// middle scrolls to an element, waits until it can be clicked, and returns its middle.
func (b *browser) middle(selector string) (x, y float64) {
	b.Helper()
	at := b.until(fmt.Sprintf(`(e => {
		e.scrollIntoView({block: "center"});
		const r = e.getBoundingClientRect(), x = r.x + r.width / 2, y = r.y + r.height / 2;
		return !e.disabled && e.contains(document.elementFromPoint(x, y)) && "middle: " + x + " " + y;
	})($(%q))`, selector), "middle: ")
	_, err := fmt.Sscanf(at, "middle: %f %f", &x, &y)
	b.check(err)
	return x, y
}

// click tries again if the page has moved between aiming and clicking. The page does not get such a click.
func (b *browser) click(selector string) {
	b.Helper()
	for range 10 {
		x, y := b.middle(selector)
		b.eval(fmt.Sprintf(`addEventListener("click", e => {
			if (!(window.missed = !e.target.closest(%q))) return;
			e.preventDefault();
			e.stopImmediatePropagation();
		}, {capture: true, once: true})`, selector))
		b.check(b.clickAt(x, y))
		if b.eval("window.missed") != "true" {
			return
		}
		b.Logf("a click has missed %s", selector)
	}
	b.Fatalf("%s keeps moving", selector)
}

// press clicks the button of an action, and says yes to what it asks, which sessionStorage.asked then holds.
func (b *browser) press(action string) {
	b.Helper()
	selector := fmt.Sprintf("button[value=%q]", action)
	b.middle(selector)
	b.eval(`window.confirm = question => (sessionStorage.asked = question)`)
	b.click(selector)
}

// whileSending presses a button, and keeps the answer from the page until meanwhile has returned.
func (b *browser) whileSending(action string, meanwhile func()) {
	b.Helper()
	b.eval(`window.fetch = (fetch => async (url, options) => {
		const answer = await fetch(url, options);
		if (options.method) await new Promise(release => (window.release = release));
		return answer;
	})(window.fetch)`)
	b.press(action)
	b.until("typeof window.release", "function")
	meanwhile()
	b.eval("release()")
}

func (b *browser) types(keys string) {
	b.Helper()
	for _, r := range keys {
		b.check(b.key(r))
	}
}

type chromium struct{ ctx context.Context }

func startChromium(u *user) engine {
	u.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(needProgram(u.T, "chromium")),
		chromedp.DisableGPU, chromedp.NoInheritEnv, chromedp.Env("PATH=/usr/bin:/bin", "HOME="+u.home),
		chromedp.WSURLReadTimeout(patience), chromedp.IgnoreCertErrors, // for the test's own TLS proxy
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stopAll := context.WithTimeout(context.Background(), 6*patience)
	ctx, stopProcess := chromedp.NewExecAllocator(ctx, options...)
	ctx, stopTab := chromedp.NewContext(ctx)
	console, heard := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(heard)
		for message, err := range console {
			if err == nil && message.Source != "network" && (message.IsException() || message.Type == "error") {
				u.Errorf("the browser says: %s", message)
			}
		}
	}()
	u.Cleanup(func() {
		_ = chromedp.Cancel(ctx) // if it does not close, it is killed
		stopTab()
		stopProcess()
		stopAll()
		<-heard
	})
	return chromium{ctx}
}

func (c chromium) navigate(url string) error  { return chromedp.Do(c.ctx, chromedp.Navigate(url)) }
func (c chromium) clickAt(x, y float64) error { return chromedp.Do(c.ctx, chromedp.MouseClickXY(x, y)) }

func (c chromium) evaluate(expression string) (string, error) {
	return chromedp.Run(c.ctx, chromedp.Evaluate[string](expression))
}

func (c chromium) resize(width, height int) error {
	return chromedp.Do(c.ctx, chromedp.EmulateViewport(int64(width), int64(height)))
}

// key sends its text with the key, as a keyboard does. chromedp's own would type it even if the page prevents that.
func (c chromium) key(r rune) error {
	down := input.DispatchKeyEventParams{Type: "keyDown", Key: strings.Replace(string(r), "\r", "Enter", 1), Text: string(r)}
	up := input.DispatchKeyEventParams{Type: "keyUp", Key: down.Key}
	if _, err := chromedp.Call(c.ctx, input.DispatchKeyEvent, down); err != nil {
		return err
	}
	_, err := chromedp.Call(c.ctx, input.DispatchKeyEvent, up)
	return err
}
