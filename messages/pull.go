package messages

import (
	"slices"
	"strings"
)

// A PullStatus is how an open pull request stood when it was last read.
type PullStatus struct {
	Head string `json:"head"` // the pull request's last commit
	Into string `json:"into"` // the branch that it asks to be merged into
	// Conflicts names some of the files in which the two do not combine.
	Conflicts []string   `json:"conflicts,omitempty"`
	Failing   []string   `json:"failing,omitempty"`    // the checks that fail on Head
	Inherited []string   `json:"inherited,omitempty"`  // those of them that fail, or have yet to end, on Into
	Review    PullReview `json:"review,omitempty"`     // what those with write access have decided, if anything
	ReviewKey string     `json:"review_key,omitempty"` // stands for their latest word
}

// A PullReview sums up the reviews of a pull request. One request for changes outweighs any approvals.
type PullReview string

// The sums.
const (
	PullApproved     PullReview = "approved"
	ChangesRequested PullReview = "changes-requested"
)

// Troubled reports whether the pull request conflicts, fails its CI or is asked to change. p may be nil.
func (p *PullStatus) Troubled() bool {
	return p != nil && (len(p.Conflicts) > 0 || len(p.Failing) > 0 || p.Review == ChangesRequested)
}

// OwnFailures returns the failing checks that the branch is not to blame for.
func (p *PullStatus) OwnFailures() []string {
	return slices.DeleteFunc(slices.Clone(p.Failing), func(name string) bool { return slices.Contains(p.Inherited, name) })
}

// String lists those of "conflicted", "CI failing", "changes requested" and "approved" that hold. p may be nil.
func (p *PullStatus) String() string {
	if p == nil {
		return ""
	}
	var words []string
	if len(p.Conflicts) > 0 {
		words = append(words, "conflicted")
	}
	if len(p.Failing) > 0 {
		words = append(words, "CI failing")
	}
	if p.Review != "" {
		words = append(words, strings.ReplaceAll(string(p.Review), "-", " "))
	}
	return strings.Join(words, ", ")
}

// Bounded returns a copy that is fit for the log. p may be nil.
func (p *PullStatus) Bounded() *PullStatus {
	if p == nil {
		return nil
	}
	const most = 20
	some := func(names []string) (kept []string) {
		for _, name := range names[:min(len(names), most)] {
			kept = append(kept, Head(name, MaxField))
		}
		return kept
	}
	return &PullStatus{
		Head: Head(p.Head, MaxField), Into: Head(p.Into, MaxField), Conflicts: some(p.Conflicts),
		Failing: some(p.Failing), Inherited: some(p.Inherited), Review: p.Review, ReviewKey: Head(p.ReviewKey, MaxField),
	}
}
