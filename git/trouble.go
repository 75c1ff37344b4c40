package git

import (
	"errors"
	"os/exec"
	"regexp"
)

// A Trouble is what kind of thing an error of this package says has failed.
type Trouble int

// The troubles.
const (
	// NoTrouble is that of an error that the same call would meet again anywhere and at
	// any time, such as a branch that does not exist, and that of any other package's.
	NoTrouble    Trouble = iota
	RemoteAway           // the remote cannot be reached, or does not let this user read
	CloneDamaged         // a new clone would cure it
	HostUnfit            // a program is missing, the disk has failed, or the clone is on hold
	Unexplained          // git failed on this machine, in words that are not known here
)

var (
	diskWords = regexp.MustCompile(`No space left on device|Disk quota exceeded|Read-only file system|` +
		`Input/output error|Too many open files|Cannot allocate memory|Out of memory|cannot fork`)
	damageWords = regexp.MustCompile(`(?i)\bcorrupt|bad (object|tree object|ref\b|packed object)|inflate:|` +
		`unable to (read|unpack) (sha1 file|tree|[0-9a-f]{40})|` +
		`failed to (read|unpack) (delta|object|tree|compressed)|` +
		`did not send all necessary objects|does not match index|far too short|is too small|not a GIT packfile|` +
		`object file \S+ is empty|unresolved deltas?|not a git repository: '|invalid sha1 pointer|reference broken|` +
		`(unexpected|unterminated) line in \S*packed-refs|bad shallow line`)
	// remoteComplains matches an error that the other side reports about itself.
	remoteComplains = regexp.MustCompile(`remote: (fatal|error|aborting)|remote error|upload-pack`)
	// neverWords match an address or a repository that no fetch will ever accept.
	neverWords = regexp.MustCompile(`transport '[^']*' not allowed|mismatched algorithms|invalid refspec|` +
		`looks like a command-line option|strange (hostname|pathname)`)
)

// A troubleError is an error whose Trouble is known from where it arose.
type troubleError struct {
	trouble Trouble
	error
}

func (e troubleError) Unwrap() error { return e.error }

// TroubleOf says what has failed.
func TroubleOf(err error) Trouble {
	var known troubleError
	var held *heldError
	switch failed := failureOf(err); {
	case errors.As(err, &known):
		return known.trouble
	case errors.As(err, &held):
		return HostUnfit
	case failed == nil:
		return NoTrouble
	case errors.Is(err, exec.ErrNotFound), diskWords.MatchString(failed.said):
		return HostUnfit
	case damageWords.MatchString(failed.said):
		return CloneDamaged
	default:
		return Unexplained
	}
}

// ofRemote gives the error of a command that talked to a remote its Trouble.
// Whatever is not clearly this machine's fault or a mistake is the remote's.
func ofRemote(err error) error {
	switch failed := failureOf(err); {
	case errors.Is(err, errSilent):
	case failed == nil:
		return err
	case remoteComplains.MatchString(failed.said):
	case neverWords.MatchString(failed.said):
		return troubleError{NoTrouble, err}
	case TroubleOf(err) != Unexplained:
		return err
	}
	return troubleError{RemoteAway, err}
}
