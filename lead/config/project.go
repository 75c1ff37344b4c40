package config

import (
	"net/url"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/policy"
)

func (l *loader) readProject(name, v value) policy.Project {
	p := policy.Project{Project: messages.Project{Name: name.text, Publish: messages.PublishBranch}}
	v.fields(fields{
		"repo":          into(&p.Repo, value.repo),
		"branch":        into(&p.Branch, value.argument),
		"dir":           into(&p.Dir, value.folder),
		"setup":         into(&p.Setup, value.step),
		"verify":        into(&p.Verify, value.step),
		"evidence":      func(v value) { p.NoEvidence = !v.boolean() },
		"reports":       into(&p.Reports, all(value.pattern)),
		"ignore_tests":  into(&p.IgnoreTests, all(value.testName)),
		"publish":       into(&p.Publish, oneOf("way to publish", policy.PublishModes)),
		"publish_on":    into(&p.PublishOn, readChoice),
		"branch_prefix": into(&p.BranchPrefix, value.branchPrefix),
		"sign_off":      into(&p.SignOff, value.boolean),
		"review":        func(v value) { p.ForgeReview = placeToReview(v) == "forge" },
		"issues":        into(&p.Issues, value.label),
		"follow":        into(&p.Follow, value.boolean),
		"forge":         into(&p.Forge, readForge),
		"env":           into(&p.Env, all(value.variable)),
		"setup_env":     into(&p.SetupEnv, all(value.variable)),
		"setup_files":   into(&p.SetupFiles, all(value.workerPath)),
		"read":          into(&p.Read, all(value.workerPath)),
		"write":         into(&p.Write, all(value.workerPath)),
		"sockets":       into(&p.Sockets, all(value.workerPath)),
		"network":       into(&p.Network, value.network),
		"admit":         into(&p.Tiers, all(tier)),
		"reviewer":      into(&p.Reviewer, l.singlePresetName),
	})
	switch {
	case p.Name == messages.NoProject:
		name.fail("%q means no project: choose another name", p.Name)
	case p.Repo == "":
		name.fail("%s needs `repo`: a git URL or a path", p.Name)
	case p.ForgeReview && p.Publish == messages.PublishPush:
		name.fail("%s has `review: forge`, which opens pull requests, so it cannot have `publish: push`", p.Name)
	case p.ForgeReview:
		p.Publish = messages.PublishPR
	}
	return p
}

var placeToReview = oneOf("place to review", []string{"muster", "forge"})

func readForge(v value) (f messages.Forge) {
	v.fields(fields{
		"kind":          into(&f.Kind, oneOf("kind of forge", []string{"github", "gitea", "forgejo"})),
		"url":           into(&f.URL, value.webAddress),
		"repo":          into(&f.Repo, value.word),
		"token_env":     into(&f.TokenEnv, value.variable),
		"token_command": into(&f.TokenCommand, value.script),
	})
	if f.Kind == "forgejo" { // it has Gitea's API
		f.Kind = "gitea"
	}
	return f
}

// label reads one of a forge's. A forge would take a comma for the start of another.
func (v value) label() string {
	if v.is("the name of a label, such as muster", text, number) && strings.Contains(v.word(), ",") {
		v.fail("must be one label, with no comma")
	}
	return strings.TrimSpace(v.text)
}

// network reads the hosts that a project's commands may reach, or the word that allows all.
func (v value) network() messages.Network {
	entries := messages.Network(all(func(v value) string {
		_, err := messages.ParseHost(v.word())
		v.check(err)
		return v.text
	})(v))
	if len(entries) > messages.MaxNetwork {
		v.check(entries.Validate())
	}
	return entries
}

// webAddress does not repeat a wrong value, which may hold a token.
func (v value) webAddress() string {
	if u, err := url.Parse(v.word()); err != nil || u.Scheme != "https" && u.Scheme != "http" || u.User != nil {
		v.fail("must be an address such as https://git.example.com, with no password")
	}
	return strings.TrimSuffix(v.text, "/")
}

// notInBranch matches what git-check-ref-format(1) forbids in the start of a branch's name.
var notInBranch = regexp.MustCompile(`[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|/\.|\.lock/|^[-./]|^refs/`)

func (v value) branchPrefix() string {
	const most = 100
	if notInBranch.MatchString(v.word()) || len(v.text) > most {
		v.mustBe("the start of a branch's name, such as feature/")
	}
	return v.text
}

// folder reads a path inside the repository. Its top is "".
func (v value) folder() string {
	if !filepath.IsLocal(v.word()) {
		v.mustBe("a folder inside the repository, such as services/api")
	}
	return strings.TrimPrefix(path.Clean("/"+v.text), "/")
}

// workerPath leaves ~/ for the worker, whose home may be another than the lead's.
func (v value) workerPath() string {
	if strings.HasPrefix(v.word(), "~/") {
		return v.text
	}
	return v.doc.resolve(v.text)
}

// step reads a shell command, or the word that turns the step off.
func (v value) step() string {
	if strings.EqualFold(v.script(), messages.VerifyNone) {
		return messages.VerifyNone
	}
	return v.text
}

// repo tells a URL from a path as git does: by a colon before the first slash.
func (v value) repo() string {
	if first, _, _ := strings.Cut(v.argument(), "/"); strings.Contains(first, ":") {
		return v.text
	}
	return v.path(v.text)
}

// pattern is for files of the worktree.
func (v value) pattern() string {
	pattern := v.word()
	if _, err := path.Match(pattern, ""); err != nil || !filepath.IsLocal(pattern) {
		v.fail("must be a path or a pattern inside the project's folder, such as reports/**/*.xml")
	}
	return path.Clean(pattern)
}

func (v value) testName() string {
	name := v.word()
	if strings.Trim(name, "* ") == "" {
		v.fail("must be a test's name, in which * may stand for a part")
	}
	return name
}
