package git

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"
)

// pushLimit is how long a push may take.
const pushLimit = 10 * time.Minute

// The refs of a bundle that Pack writes.
const (
	commitRef  = "refs/heads/commit"
	contentRef = "refs/heads/content"
)

var (
	// deniedWords match a remote that does not let this user write.
	deniedWords = regexp.MustCompile(`(?i)permission (to \S+ )?denied|returned error: 40[13]|` +
		`authentication (failed|required)|authorization error|could not read (username|password)|` +
		`not allowed to (push|write)|access denied|read[ -]only|service not enabled`)
	// passingWords match a remote's reason for a rejection that may not last.
	passingWords = regexp.MustCompile(`(?i)failed to (update ref|lock|write)|cannot lock|unpacker error|` +
		`unable to migrate|missing necessary objects|internal server error|time(d )?out|try again`)
)

// A Refusal is a remote's no to a push. After any other error of Push, the commit may have landed.
type Refusal struct {
	Passing bool // the remote was busy or broken, and may take the same push later
	error
}

// Pack writes a commit on parent as a git bundle. content is the tree from which
// PointLFS made the commit's, and goes with it if the two differ.
func (p *Publisher) Pack(ctx context.Context, parent, commit, content string, out io.Writer) error {
	refs := map[string]string{commitRef: commit}
	tree, err := p.TreeOf(ctx, commit)
	if err == nil && tree != content {
		refs[contentRef], err = p.git().run(ctx, "commit-tree", "-p", parent, "-m", "LFS content", content)
	}
	if err != nil {
		return err
	}
	args := []string{"bundle", "create", "--quiet", "-", "^" + parent}
	for ref, id := range refs {
		if err := os.WriteFile(filepath.Join(p.own, ref), []byte(id+"\n"), 0o666); err != nil {
			return err
		}
		args = append(args, ref)
	}
	git := p.git()
	git.stdout = out
	_, err = git.run(ctx, args...)
	return err
}

// Unpack takes in a file that Pack wrote, which must hold that commit. It returns
// what UploadLFS needs, or "" if the commit brings no LFS file.
func (p *Publisher) Unpack(ctx context.Context, bundle, commit string) (content string, err error) {
	list, err := p.git().run(ctx, "bundle", "unbundle", bundle)
	if err != nil {
		return "", err
	}
	refs := map[string]string{}
	for line := range strings.SplitSeq(list, "\n") {
		id, ref, _ := strings.Cut(line, " ")
		refs[ref] = id
	}
	if refs[commitRef] != commit {
		return "", fmt.Errorf("the bundle does not hold commit %s", commit)
	}
	return refs[contentRef], nil
}

// Push moves a branch forward to commit, which must descend from was. It fails
// unless the branch is still at was or, if that is empty, does not exist. So it
// neither drops a commit nor brings back one that somebody has removed. sent is
// false if the branch was at the commit already.
func (p *Publisher) Push(ctx context.Context, commit, branch, was string, tether Tether) (sent bool, err error) {
	ref := "refs/heads/" + branch
	var out strings.Builder
	git := p.user()
	git.stdout, git.tether = &out, &tether
	_, err = p.remote.reach(ctx, git, pushLimit, "push", "--porcelain", "--no-verify", "--no-follow-tags",
		"--recurse-submodules=no", "--force-with-lease="+ref+":"+was, "--", p.remote.address, commit+":"+ref)
	// The ref's line is a flag, the refspec and a summary, with tabs between.
	before, summary, _ := strings.Cut(out.String(), "\t"+commit+":"+ref+"\t")
	summary, _, _ = strings.Cut(summary, "\n")
	if err == nil {
		return !strings.HasSuffix(before, "="), nil
	}
	failed := fmt.Errorf("push to %s: %w", p.remote.address, err)
	if summary != "" {
		failed = fmt.Errorf("push to %s: %s %.300s: %w", p.remote.address, branch, summary, err)
	}
	switch {
	case said(err, "refusing to update checked out branch"):
		const advice = "publish to a bare repository, or set `publish: branch`"
		failed = fmt.Errorf("push to %s: %s is checked out there; %s", p.remote.address, branch, advice)
		return false, &Refusal{error: failed}
	case strings.HasPrefix(summary, "[remote rejected]"):
		return false, &Refusal{passingWords.MatchString(summary), failed}
	case summary == "" && denied(err):
		return false, &Refusal{error: failed}
	default:
		return false, failed
	}
}

func denied(err error) bool {
	f := failureOf(err)
	return f != nil && deniedWords.MatchString(f.said) && !diskWords.MatchString(f.said)
}
