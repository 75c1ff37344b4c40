package publish

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
)

var (
	// vouches matches the trailers that say who stands behind a commit, which are not an agent's to write.
	vouches = regexp.MustCompile(`(?im)^[ \t]*(muster-\w+|(approved|signed-off|reviewed|acked)-by)[ \t]*:.*$\n?`)
	// trailers matches a message whose last paragraph, other than its first, has only trailers.
	trailers  = regexp.MustCompile(`\n(\n([\w-]+|BREAKING CHANGE): .*(\n[ \t].*)*)+$`)
	lineEnds  = regexp.MustCompile(`(?m)[ \t]+$`)
	manyBlank = regexp.MustCompile(`\n{3,}`)
)

// CleanMessage returns a drafted commit message as it is committed, so that a reviewer reads just that.
func CleanMessage(draft string) string {
	if draft == "" {
		return ""
	}
	draft = inert(vouches.ReplaceAllString(inert(draft), ""))
	return strings.TrimSpace(manyBlank.ReplaceAllString(lineEnds.ReplaceAllString(draft, ""), "\n\n"))
}

// commitMessage returns the message of a change's commit, which ends with trailers.
func commitMessage(a *messages.Assignment) string {
	task := a.Publication
	message := cmp.Or(CleanMessage(task.CommitMessage), subject(a))
	// git reads trailers only in the last paragraph, so the draft's are kept with ours.
	own := trailers.FindString(message)
	message = strings.TrimSuffix(message, own) + "\n\n" + closes(task)
	if own != "" {
		message += strings.TrimSpace(own) + "\n"
	}
	message += fmt.Sprintf("Muster-Task: %s\nMuster-Agent: %s\nMuster-Change: %s\n", a.Task, agentOf(task), changeID(a))
	if task.Approval != nil && task.Approval.By != "" {
		message += "Approved-by: " + oneLine(task.Approval.By) + "\n"
	}
	return message
}

// signOff returns the last line of each commit of a project that asks for one.
func signOff(project *messages.Project, author *git.Author) string {
	if !project.SignOff {
		return ""
	}
	return "Signed-off-by: " + author.Committer + "\n"
}
