package forge

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
)

// A place is a Config with nothing left to guess.
type place struct {
	kind        string
	web         string   // with no slash at the end
	api         *url.URL // with one
	owner, name string
}

func locate(c Config) (place, error) {
	home, repo := splitRemote(c.Remote)
	web, err := url.Parse(strings.TrimRight(cmp.Or(c.URL, home), "/"))
	if err != nil || web.Host == "" || web.Scheme != "http" && web.Scheme != "https" {
		return place{}, errors.New("the repository's address names no forge; " +
			"set the project's forge.url and forge.repo")
	}
	web.User, web.Host = nil, strings.ToLower(web.Host)
	if web.Host == "www.github.com" || web.Host == "ssh.github.com" {
		web.Host = "github.com"
	}
	at := place{kind: c.Kind, web: web.String()}

	repo = strings.TrimSuffix(strings.Trim(cmp.Or(c.Repo, repo), "/"), ".git")
	at.owner, at.name, _ = strings.Cut(repo, "/")
	if !regexp.MustCompile(`^\w[\w.-]*/\.?[\w-][\w.-]*$`).MatchString(repo) {
		return place{}, fmt.Errorf("%.80q names no repository on %s; set the project's forge.repo to OWNER/NAME",
			repo, at.web)
	}

	hosted := web.Host == "github.com" || strings.HasSuffix(web.Host, ".ghe.com")
	switch {
	case at.kind != "":
	case hosted:
		at.kind = GitHub
	case slices.Contains([]string{"gitlab.com", "bitbucket.org", "dev.azure.com", "ssh.dev.azure.com"}, web.Host):
		return place{}, fmt.Errorf("%s is not GitHub, Gitea or Forgejo; "+
			"use `publish: branch` or `publish: push` there", web.Host)
	default:
		at.kind = Gitea
	}
	switch {
	case at.kind == Gitea:
		at.api = web.JoinPath("/api/v1/")
	case at.kind != GitHub:
		return place{}, fmt.Errorf("%.80q is no kind of forge; use github or gitea", at.kind)
	case hosted:
		at.api = &url.URL{Scheme: "https", Host: "api." + web.Host, Path: "/"}
	default:
		at.api = web.JoinPath("/api/v3/") // Enterprise Server
	}
	return at, nil
}

// splitRemote returns the web address and OWNER/NAME that a git URL implies. A path implies neither.
func splitRemote(remote string) (web, repo string) {
	host, rest, ok := strings.Cut(remote, ":")
	if ok && !strings.Contains(host, "/") && !strings.HasPrefix(rest, "//") {
		remote = "ssh://" + host + "/" + rest // as scp writes it
	}
	u, err := url.Parse(remote)
	if err != nil || u.Host == "" {
		return "", ""
	}
	parts := strings.Split(strings.Trim(u.Path, "/"), "/")
	prefix := max(len(parts)-2, 0)
	repo = path.Join(parts[prefix:]...)
	if u.Scheme == "http" || u.Scheme == "https" {
		return u.Scheme + "://" + path.Join(u.Host, path.Join(parts[:prefix]...)), repo
	}
	return "https://" + strings.TrimSuffix(u.Host, ":"+u.Port()), repo // ssh's port says nothing of the web's
}
