package messages

import (
	"slices"
	"testing"
)

func TestParseHost(t *testing.T) {
	for entry, want := range map[string]string{
		"API.Example.com.": "api.example.com", "*.example.com:8443": "*.example.com:8443", "10.0.0.7": "10.0.0.7",
		"127.0.0.1:5432": "localhost:5432", "[::1]:80": "localhost:80", "[::ffff:127.0.0.1]:80": "localhost:80",
		"[2001:DB8::1]:443": "[2001:db8::1]:443",
		"":                  "", "*": "", "localhost": "", "https://example.com": "", "example.com/path": "", "a.*.com": "",
		"example.com:0": "", "example.com:65536": "", "example.com:": "", "a b": "", "a\n": "", "[fe80::1%eth0]:80": "",
	} {
		if h, err := ParseHost(entry); h.String() != want || (err != nil) != (want == "") {
			t.Errorf("%q is read as %q (%v), want %q", entry, h, err, want)
		}
	}
}

func TestTheSettingAllowsWhatWasBlocked(t *testing.T) {
	blocked := AddBlocked(nil, "a.test:443", "A.test:443", "a.test:80", "localhost:80", "[2001:db8::1]:8080", "*.test:1", "no port")
	if want := []string{"a.test:443", "a.test:80", "localhost:80", "[2001:db8::1]:8080"}; !slices.Equal(blocked, want) {
		t.Fatalf("blocked is %q", blocked)
	}
	if got := Allowing(blocked).Setting(); got != `network: [a.test, localhost:80, "[2001:db8::1]:8080"]` {
		t.Errorf("the line is %s", got)
	}
}
