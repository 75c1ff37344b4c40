package policy_test

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/muster/muster/policy"
)

func TestBranch(t *testing.T) {
	for text, want := range map[string]string{
		"Fix the flaky login test":                              "muster/fix-the-flaky-login-test",
		"Make `ls --all` page its output when it gets too long": "muster/make-ls-all-page-its-output-when-it-gets",
		"Überprüfe die Größe":                                   "muster/überprüfe-die-größe",
		"ログイン時に失敗するテストを直してください":                                 "muster/ログイン時に失敗するテスト",
		"🙂 ../..": "muster/task-7",
		"taken":   "muster/taken-7",
	} {
		if got := policy.Branch("muster/", text, "7", func(b string) bool { return b == "muster/taken" }); got != want {
			t.Errorf("%q gives %q, not %q", text, got, want)
		}
	}
}

func TestGitTakesEveryBranch(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		taken := rapid.IntRange(0, 3).Draw(t, "taken")
		branch := policy.Branch("muster/", rapid.String().Draw(t, "text"), "12345", func(string) bool { taken--; return taken >= 0 })
		if err := exec.Command("git", "check-ref-format", "refs/heads/"+branch).Run(); err != nil || len(strings.TrimPrefix(branch, "muster/")) > 40 {
			t.Fatalf("%q: %v", branch, err)
		}
	})
}

func TestOneSendersFloodLeavesTheOthersAlone(t *testing.T) {
	s, now := policy.Defaults(), time.Unix(1e9, 0)
	var rates policy.Rates
	taken := map[string]int{}
	for range 20_000 {
		for _, source := range []string{"chat", "cli"} {
			if rates.Take(s, source, "flooder", now) == nil {
				taken[source]++
			}
		}
	}
	if taken["chat"] != policy.DefaultQuota.SenderRate || taken["cli"] != 20_000 {
		t.Errorf("taken: %v", taken)
	}
	if rates.Take(s, "chat", "other", now) != nil || rates.Take(s, "chat", "flooder", now.Add(time.Second)) != nil {
		t.Error("the refusal spreads, or lasts")
	}
}
