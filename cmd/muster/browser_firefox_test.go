package main_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/gorilla/websocket"
)

// firefoxSettings keep it off the network: it looks up no name, and what is not on loopback goes to a proxy that refuses.
const firefoxSettings = `user_pref("network.dns.disabled", true);
user_pref("network.trr.mode", 5);
user_pref("network.proxy.type", 1);
user_pref("network.proxy.failover_direct", false);
user_pref("network.proxy.allow_bypass", false);
user_pref("network.proxy.http", "127.0.0.1");
user_pref("network.proxy.ssl", "127.0.0.1");
user_pref("network.proxy.http_port", %[1]s);
user_pref("network.proxy.ssl_port", %[1]s);
user_pref("fission.autostart", false);
user_pref("dom.ipc.processPrelaunch.enabled", false);
`

// firefox is driven by WebDriver BiDi.
type firefox struct {
	u    *user
	conn *websocket.Conn
	tab  string
	sent int
}

func startFirefox(u *user) engine {
	u.Helper()
	program, profile := needProgram(u.T, "firefox-esr"), u.TempDir()
	nowhere := httptest.NewServer(http.NotFoundHandler())
	u.Cleanup(nowhere.Close)
	port := nowhere.URL[strings.LastIndexByte(nowhere.URL, ':')+1:]
	u.check(os.WriteFile(profile+"/user.js", fmt.Appendf(nil, firefoxSettings, port), 0o600))
	p := u.with("PATH=/usr/bin:/bin", "HOME="+profile).
		spawn("", program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0")
	u.Cleanup(func() { _ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL) }) // with its helpers
	p.says("BiDi listening on ")
	address := regexp.MustCompile(`ws://\S+`).FindString(p.err.String() + p.out.String())
	conn, response, err := websocket.DefaultDialer.DialContext(u.Context(), address+"/session", nil)
	u.check(err)
	u.check(response.Body.Close())
	u.Cleanup(func() { _ = conn.Close() })

	f := &firefox{u: u, conn: conn}
	var tab struct{ Context string }
	forProxy := object{"alwaysMatch": object{"acceptInsecureCerts": true}} // the test's own
	u.check(f.call("session.new", object{"capabilities": forProxy}, nil))
	u.check(f.call("session.subscribe", object{"events": []string{"log.entryAdded"}}, nil))
	// In the first tab, the address bar keeps the focus, so that Enter presses no button.
	u.check(f.call("browsingContext.create", object{"type": "tab"}, &tab))
	f.tab = tab.Context
	return f
}

func (f *firefox) call(method string, params object, result any) error {
	f.sent++
	if err := f.conn.WriteJSON(object{"id": f.sent, "method": method, "params": params}); err != nil {
		return err
	}
	for {
		var answer struct {
			ID            int
			Type, Message string
			Params        struct{ Level, Text string }
			Result        json.RawMessage
		}
		_ = f.conn.SetReadDeadline(time.Now().Add(patience))
		switch err := f.conn.ReadJSON(&answer); {
		case err != nil:
			return err
		case answer.Params.Level == "error":
			f.u.Errorf("the browser says: %s", answer.Params.Text)
		case answer.ID != f.sent:
		case answer.Type == "error":
			return fmt.Errorf("%s: %s", method, answer.Message)
		case result == nil:
			return nil
		default:
			return json.Unmarshal(answer.Result, result)
		}
	}
}

func (f *firefox) navigate(url string) error {
	return f.call("browsingContext.navigate", object{"context": f.tab, "url": url, "wait": "complete"}, nil)
}

func (f *firefox) evaluate(expression string) (string, error) {
	var got struct {
		Result           struct{ Value string }
		ExceptionDetails struct{ Text string }
	}
	params := object{"expression": expression, "target": object{"context": f.tab}, "awaitPromise": false}
	err := f.call("script.evaluate", params, &got)
	return got.Result.Value + got.ExceptionDetails.Text, err
}

func (f *firefox) perform(device string, actions ...object) error {
	source := object{"type": device, "id": device, "actions": actions}
	return f.call("input.performActions", object{"context": f.tab, "actions": []object{source}}, nil)
}

func (f *firefox) clickAt(x, y float64) error {
	return f.perform("pointer", object{"type": "pointerMove", "x": int(x), "y": int(y)},
		object{"type": "pointerDown", "button": 0}, object{"type": "pointerUp", "button": 0})
}

func (f *firefox) key(r rune) error {
	key := strings.Replace(string(r), "\r", "\uE007", 1)
	return f.perform("key", object{"type": "keyDown", "value": key}, object{"type": "keyUp", "value": key})
}

func (f *firefox) resize(width, height int) error {
	size := object{"width": width, "height": height}
	return f.call("browsingContext.setViewport", object{"context": f.tab, "viewport": size}, nil)
}
