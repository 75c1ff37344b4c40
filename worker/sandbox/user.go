package sandbox

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
)

// plainID is the user and the group that root becomes. Chromium and PostgreSQL,
// among others, refuse to run as root.
const plainID = 1000

// A User is who a command is on its machine.
type User struct {
	Name     string
	UID, GID int
}

func currentUser(name string) User {
	if os.Geteuid() == 0 {
		return User{"muster", plainID, plainID}
	}
	u := User{cmp.Or(name, "muster"), os.Geteuid(), os.Getegid()}
	for line := range strings.Lines(hostFile("/etc/passwd")) {
		if fields := strings.Split(line, ":"); len(fields) > 2 && fields[2] == strconv.Itoa(u.UID) {
			u.Name = fields[0]
			break
		}
	}
	return u
}

// User returns who a command is on its machine.
func (p Policy) User() User { return p.user }

// etc returns the files in which a machine differs from its host, by path.
// Java takes the home from the user's entry, and not from HOME.
func (p Policy) etc() map[string]string {
	u := p.user
	files := map[string]string{
		"/etc/passwd": withEntry("/etc/passwd", u.Name, u.UID, fmt.Sprintf("%d::%s:/bin/sh", u.GID, p.Home())),
		"/etc/group":  withEntry("/etc/group", u.Name, u.GID, ""),
	}
	if !p.Machine.HostNetwork {
		// The host's own name has to lead to loopback, and an unknown name to "not found" at once.
		name, _ := os.Hostname()
		files["/etc/hosts"] = loopbackLines("127.0.0.1 localhost\n127.0.0.1 " + name + "\n" + hostFile("/etc/hosts"))
		files["/etc/nsswitch.conf"] = "passwd: files\ngroup: files\nhosts: files\nservices: files\nprotocols: files\n"
	}
	return files
}

// withEntry returns a file of users or groups in which the name has the id, and no other has either.
func withEntry(file, name string, id int, rest string) string {
	var text strings.Builder
	for line := range strings.SplitSeq(hostFile(file), "\n") {
		if fields := strings.Split(line, ":"); len(fields) > 2 && fields[0] != name && fields[2] != strconv.Itoa(id) {
			text.WriteString(line + "\n")
		}
	}
	return text.String() + fmt.Sprintf("%s:x:%d:%s\n", name, id, rest)
}

// loopbackLines returns those of a hosts file, with each name once for each
// address: a server that listens on all of a name's would fail at the second.
func loopbackLines(hosts string) string {
	var text strings.Builder
	seen := map[[2]string]bool{}
	for line := range strings.SplitSeq(hosts, "\n") {
		line, _, _ = strings.Cut(line, "#")
		if !strings.HasPrefix(line, "127.") && !strings.HasPrefix(line, "::1") {
			continue
		}
		fields := strings.Fields(line)
		for _, name := range fields[1:] {
			if entry := [2]string{fields[0], name}; !seen[entry] {
				seen[entry] = true
				text.WriteString(fields[0] + " " + name + "\n")
			}
		}
	}
	return text.String()
}

func hostFile(name string) string {
	text, _ := os.ReadFile(name) // a small image may have none
	return string(text)
}
