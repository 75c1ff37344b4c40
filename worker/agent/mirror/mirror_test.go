package mirror

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var claudeLocks = Locks{Refresh: ".oauth_refresh.lock", SaveFolder: ".storage-write.lock"}

// Each agent's login, around a token.
var forms = map[string]string{
	"claude":   `{"claudeAiOauth":{"accessToken":"a%[1]s","refreshToken":"%[1]s","expiresAt":1}}`,
	"codex":    `{"OPENAI_API_KEY":null,"tokens":{"access_token":"a%[1]s","refresh_token":"%[1]s"}}`,
	"gemini":   `{"access_token":"a%[1]s","refresh_token":"%[1]s","expiry_date":1}`,
	"opencode": `{"openai":{"type":"oauth","access":"a%[1]s","refresh":"%[1]s"},"x":{"type":"api","key":"k"}}`,
}

func claudeLogin(token string) string { return fmt.Sprintf(forms["claude"], token) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.WriteFile(path, []byte(text), 0o600))
}

func read(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func newLogin(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "agent", "login.json")
	must(t, os.Mkdir(filepath.Dir(path), 0o700))
	write(t, path, text)
	return path
}

// A stepped mirror moves only when the test says so.
type stepped struct {
	*Mirror
	copy string
}

func startStepped(t *testing.T, own string, locks Locks) stepped {
	t.Helper()
	m, err := Start(own, t.TempDir(), locks)
	must(t, err)
	m.cancel()
	<-m.done
	t.Cleanup(func() { _ = m.Stop() })
	return stepped{m, filepath.Join(m.Folder(), filepath.Base(own))}
}

// tryLocks tries both refresh locks of a folder, as Claude Code does.
func tryLocks(folder string) (release func(), ok bool) {
	inner, outer := filepath.Join(folder, claudeLocks.Refresh), folder+".lock"
	if os.Mkdir(inner, 0o700) != nil {
		return nil, false
	}
	if os.Mkdir(outer, 0o700) != nil {
		_ = os.Remove(inner)
		return nil, false
	}
	return func() { _, _ = os.Remove(outer), os.Remove(inner) }, true
}

func locked(folder string) bool {
	release, ok := tryLocks(folder)
	if ok {
		release()
	}
	return !ok
}

func TestOnlyARefreshReachesThePerson(t *testing.T) {
	for agent, form := range forms {
		old, fresh := fmt.Sprintf(form, "old"), fmt.Sprintf(form, "new")
		own := newLogin(t, old)
		m := startStepped(t, own, Locks{})
		for _, worse := range []string{
			"", "{}", "null", "[]", fresh[:len(fresh)/2], fmt.Sprintf(form, ""), `{"OPENAI_API_KEY":"dummy"}`,
			`{"other":1,` + old[1:], `{"added":{"key":"k"},` + old[1:],
		} {
			write(t, m.copy, worse)
			if m.step(time.Now()); read(own) != old {
				t.Fatalf("%s: after a run wrote %q, the login is %s", agent, worse, read(own))
			}
		}
		write(t, m.copy, fresh)
		if must(t, m.Stop()); read(own) != fresh {
			t.Errorf("%s: after a refresh, the login is %s", agent, read(own))
		}
	}
}

func TestWhenBothSidesChange(t *testing.T) {
	two := func(a, b string) string { return fmt.Sprintf(`{"a":{"refresh":%q},"b":{"refresh":%q}}`, a, b) }
	flat := func(token string) string { return fmt.Sprintf(forms["gemini"], token) }
	for name, c := range map[string]struct{ last, own, copied, want string }{
		"other services":          {two("1", "1"), two("2", "1"), two("1", "3"), two("2", "3")},
		"the same service":        {two("1", "1"), two("2", "1"), two("3", "1"), two("2", "1")},
		"the person's was beaten": {two("1", "1"), two("", "1"), two("3", "1"), two("3", "1")},
		"the run's was beaten":    {two("1", "1"), two("2", "1"), two("", "1"), two("2", "1")},
		"one good, one blank":     {two("1", "1"), two("2", "1"), two("", "3"), two("2", "3")},
		"signed out of it":        {two("1", "1"), `{"b":{"refresh":"1"}}`, two("3", "1"), `{"b":{"refresh":"1"}}`},
		"one entry":               {flat("1"), flat("2"), strings.Replace(flat("3"), ":1}", ":3}", 1), flat("2")},
	} {
		own := newLogin(t, c.last)
		m := startStepped(t, own, Locks{})
		write(t, own, c.own)
		write(t, m.copy, c.copied)
		m.step(time.Now())
		if !same([]byte(read(own)), []byte(c.want)) || read(m.copy) != read(own) {
			t.Errorf("%s: the login is %s and the copy %s, want %s", name, read(own), read(m.copy), c.want)
		}
	}
}

func TestALoginThatIsBeingSavedOrIsGoneIsLeftAlone(t *testing.T) {
	own := newLogin(t, claudeLogin("1"))
	m := startStepped(t, own, Locks{})
	write(t, own, "")
	if m.step(time.Now()); read(m.copy) != claudeLogin("1") {
		t.Errorf("the copy is %q", read(m.copy))
	}
	must(t, os.Remove(own))
	write(t, m.copy, claudeLogin("2"))
	if must(t, m.Stop()); exists(own) {
		t.Error("a refresh signed the person in again")
	}
}

func TestASaveWaitsForThePersonsAgent(t *testing.T) {
	own := newLogin(t, claudeLogin("1"))
	m := startStepped(t, own, Locks{SaveFile: "file.lock", SaveFolder: "folder.lock"})
	var theirs heldLocks
	for i, take := range []func(){
		func() { theirs.flock(filepath.Join(filepath.Dir(own), "file.lock"), os.O_RDWR|os.O_CREATE) },
		func() { theirs.mkdir(filepath.Join(filepath.Dir(own), "folder.lock"), staleSave) },
	} {
		fresh := claudeLogin(fmt.Sprint("new", i))
		take()
		write(t, m.copy, fresh)
		if m.step(time.Now()); read(own) == fresh {
			t.Errorf("lock %d did not hold", i)
		}
		theirs.release()
		if m.step(time.Now()); read(own) != fresh {
			t.Errorf("after lock %d, the login is %s", i, read(own))
		}
	}
}

func TestARefreshKeepsTheLoginsOwnerModeAndLink(t *testing.T) {
	own := newLogin(t, claudeLogin("1"))
	link := filepath.Join(t.TempDir(), "login.json")
	must(t, os.Symlink(own, link))
	must(t, os.Chmod(own, 0o640))
	owner := os.Getuid()
	if os.Chown(own, 1234, 1234) == nil {
		owner = 1234
	}
	m := startStepped(t, link, Locks{})
	write(t, m.copy, claudeLogin("2"))
	must(t, m.Stop())
	var stat syscall.Stat_t
	must(t, syscall.Stat(own, &stat))
	if read(own) != claudeLogin("2") || int(stat.Uid) != owner || stat.Mode&0o777 != 0o640 {
		t.Errorf("the login is %s, of user %d, with mode %o", read(own), stat.Uid, stat.Mode)
	}
}

func TestRefreshesTakeTurns(t *testing.T) {
	own := newLogin(t, claudeLogin("1"))
	person := filepath.Dir(own)
	a, b := startStepped(t, own, claudeLocks), startStepped(t, own, claudeLocks)
	now := time.Now()
	step := func() { a.step(now); b.step(now) }
	if step(); locked(person) {
		t.Fatal("the person is locked out, and no run wants to refresh")
	}

	release, _ := tryLocks(person)
	for range 2 {
		if !locked(a.Folder()) || !locked(b.Folder()) {
			t.Fatal("a run may refresh while the person does")
		}
		step()
	}
	release()
	step()
	release, ok := tryLocks(a.Folder())
	if !ok || !locked(b.Folder()) || !locked(person) {
		t.Fatal("the first run does not have the turn to itself")
	}

	now = now.Add(2 * retryWithin) // The token service is slow.
	write(t, a.copy, claudeLogin("2"))
	if step(); !locked(person) {
		t.Fatal("the turn ended before the agent let go")
	}
	release()
	step()
	if read(own) != claudeLogin("2") || read(b.copy) != claudeLogin("2") || locked(person) {
		t.Errorf("the login is %s and the other copy %s, or a lock is left", read(own), read(b.copy))
	}
}

func TestATurnAlwaysEnds(t *testing.T) {
	for name, c := range map[string]struct {
		taken bool
		end   func(stepped)
	}{
		"the agent does not come back": {false, func(m stepped) { m.step(time.Now().Add(retryWithin)) }},
		"the agent never lets go":      {true, func(m stepped) { m.step(time.Now().Add(longestTurn + time.Second)) }},
		"the run ends":                 {true, func(m stepped) { _ = m.Stop() }},
	} {
		own := newLogin(t, claudeLogin("1"))
		m := startStepped(t, own, claudeLocks)
		locked(m.Folder())
		if m.step(time.Now()); c.taken {
			tryLocks(m.Folder())
		}
		m.step(time.Now())
		during := locked(filepath.Dir(own))
		if c.end(m); !during || locked(filepath.Dir(own)) {
			t.Errorf("%s: the person's locks were not held, or are not free", name)
		}
	}
}

func TestTheLocksOfADeadProcessAreCleared(t *testing.T) {
	own := newLogin(t, claudeLogin("1"))
	person, long := filepath.Dir(own), time.Now().Add(-2*staleRefresh)
	tryLocks(person)
	must(t, os.Chtimes(filepath.Join(person, claudeLocks.Refresh), long, long))
	must(t, os.Chtimes(person+".lock", long, long))
	m := startStepped(t, own, claudeLocks)
	locked(m.Folder())
	for range 3 {
		m.step(time.Now())
	}
	if locked(m.Folder()) {
		t.Error("the run got no turn")
	}
}
