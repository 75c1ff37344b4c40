package githubtest

import (
	"net/http/httptest"
	"strings"
	"testing"
)

func TestWhatTheDescriptionLacksIsCaught(t *testing.T) {
	d, err := description()
	if err != nil {
		t.Fatal(err)
	} else if d == nil {
		t.Skip("this test needs GitHub's OpenAPI description, in " + descriptionVariable)
	}
	for _, c := range []struct{ method, path, sent, got, want string }{
		{"GET", "pulls?sort=updated&page=2", "", `[{"number": 1, "merged_at": null}]`, ""},
		{"GET", "pulls/1/nothing", "", `[]`, "no such operation"},
		{"GET", "pulls?limit=2", "", `[]`, "no parameter limit"},
		{"GET", "pulls?sort=recentupdate", "", `[]`, "is not among"},
		{"GET", "pulls", "", `[{"merged": true}]`, "no field merged"},
		{"GET", "pulls/1", "", `{"head": {"sha": null}}`, "is no string"},
		{"GET", "issues/1/events", "", `[{"type": "label"}]`, "none of its forms"},
		{"PATCH", "issues/comments/1", `{}`, `{}`, "needs the field body"},
	} {
		got := httptest.NewRecorder()
		got.Body.WriteString(c.got)
		err := d.check(httptest.NewRequest(c.method, rest+"/repos/o/r/"+c.path, nil), []byte(c.sent), got)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %s: got %v, want %q", c.method, c.path, err, c.want)
		}
	}
}
