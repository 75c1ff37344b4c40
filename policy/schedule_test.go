package policy_test

import (
	"strings"
	"testing"
	"time"

	"github.com/muster/muster/policy"
)

func TestTimes(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ why, cron, from, want string }{
		{"summer time skips it", "30 2 * * *", "2027-03-27T12:00:00Z", "03-28 01:30, 03-29 00:30, 03-30 00:30"},
		{"winter time repeats it", "30 2 * * *", "2027-10-30T12:00:00Z", "10-31 00:30, 11-01 01:30, 11-02 01:30"},
		{"each hour stays each hour", "@hourly", "2027-10-30T23:30:00Z", "10-31 00:00, 10-31 01:00, 10-31 02:00"},
		{"either day will do", "0 12 1 * MON", "2027-05-28T00:00:00Z", "05-31 10:00, 06-01 10:00, 06-07 10:00"},
		{"7 is Sunday", " 0  12 * * 7 ", "2027-01-01T00:00:00Z", "01-03 11:00, 01-10 11:00, 01-17 11:00"},
	} {
		times, err := policy.ParseTimes(c.cron, berlin)
		if err != nil {
			t.Fatal(err)
		}
		at, _ := time.Parse(time.RFC3339, c.from)
		var got []string
		for range 3 {
			at = times.After(at)
			got = append(got, at.UTC().Format("01-02 15:04"))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s: %s, want %s", c.why, got, c.want)
		}
	}
	for _, bad := range []string{"", "* * * *", "* * * * * *", "61 * * * *", "0 0 30 2 *", "@every 1s", "TZ=UTC * * * * *"} {
		if _, err := policy.ParseTimes(bad, time.UTC); err == nil {
			t.Errorf("%q is taken", bad)
		}
	}
}
