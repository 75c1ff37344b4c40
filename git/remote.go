package git

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"
)

// A remote is a repository's address, apart from the credentials in it.
type remote struct {
	address string
	user    *url.Userinfo
	site    string // the scheme and host that user is for
}

func parseRemote(repo string) (remote, error) {
	if !strings.Contains(repo, "://") || !strings.Contains(repo, "@") {
		return remote{address: repo}, nil
	}
	u, err := url.Parse(repo)
	if err != nil {
		// The parser's own error quotes the URL, password and all.
		return remote{}, errors.New("the repository's URL is not valid: " +
			"percent-encode the special characters in its user name and password")
	}
	user := u.User
	switch {
	case user == nil:
		return remote{address: repo}, nil
	case u.Scheme != "http" && u.Scheme != "https":
		u.User = url.User(user.Username()) // ssh needs the name, and takes no password
		return remote{address: u.String()}, nil
	}
	u.User = nil
	return remote{address: u.String(), user: user, site: u.Scheme + "://" + u.Host}, nil
}

// Address returns repo without the credentials in it, fit to show and to store.
func Address(repo string) (string, error) {
	r, err := parseRemote(repo)
	return r.address, err
}

// asInClone is the setting by which the user's `includeIf "hasconfig:remote.*.url:..."` sections apply.
func (r remote) asInClone() string { return "remote.muster.url=" + r.address }

// authorize hands git the credentials through its environment: any process can
// read another's arguments.
func (r remote) authorize(c *command) {
	c.settings = append(slices.Clip(c.settings), r.asInClone())
	if r.user == nil {
		return
	}
	password, complete := r.user.Password()
	if complete {
		// The user's own helpers would answer first, and store the password.
		c.settings = append(c.settings, "credential.helper=")
	}
	c.settings = append(c.settings,
		"credential."+r.site+`.helper=`+
			`!f() { printf 'username=%s\npassword=%s\n' "$MUSTER_GIT_USER" "$MUSTER_GIT_PASSWORD"; }; f`)
	c.env = append(c.env, "MUSTER_GIT_USER="+r.user.Username(), "MUSTER_GIT_PASSWORD="+password)
}

func (r remote) reach(ctx context.Context, git command, limit time.Duration, args ...string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, limit, errSilent)
	defer cancel()
	r.authorize(&git)
	return git.run(ctx, args...)
}
