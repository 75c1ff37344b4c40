package publish

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cmp"

	"github.com/muster/muster/messages"
)

func TestTokenIsReadWhenUsed(t *testing.T) {
	file := filepath.Join(t.TempDir(), "token")
	env := []string{"GH_TOKEN=hub", "MINE=mine", "FILE=" + file, "PATH=" + os.Getenv("PATH")}
	try := func(c messages.Forge, kind, want, wantError string) {
		t.Helper()
		token, err := Remote{Project: &messages.Project{Forge: c}, Env: env}.token(t.Context(), kind)
		said := fmt.Sprint(err)
		if token != want || !strings.Contains(said, cmp.Or(wantError, "<nil>")) || strings.Contains(said, "second") {
			t.Errorf("%+v: got %q and %v", c, token, err)
		}
	}
	try(messages.Forge{}, "github", "hub", "")
	try(messages.Forge{}, "gitea", "", "") // GitHub's token goes to no other forge
	try(messages.Forge{TokenEnv: "MINE"}, "github", "mine", "")
	try(messages.Forge{TokenEnv: "UNSET"}, "github", "", "not set")
	for _, secret := range []string{"first", "second"} {
		if err := os.WriteFile(file, []byte(secret+"\r\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		try(messages.Forge{TokenCommand: `cat "$FILE"`}, "github", secret, "")
	}
	for _, script := range []string{`cat "$FILE"; cat "$FILE" >&2; exit 1`, `echo Token: $(cat "$FILE")`} {
		try(messages.Forge{TokenCommand: script}, "github", "", "token_command")
	}
}
