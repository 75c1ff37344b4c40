// Package fault tells a failure of a step's surroundings from what no wait can cure.
package fault

import (
	"errors"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"syscall"

	"github.com/muster/muster/git"
	"github.com/muster/muster/git/forge"
	"github.com/muster/muster/messages"
)

// A marked error is one whose Fault is known from where it arose.
type marked struct {
	kind messages.Fault
	error
}

func (m marked) Unwrap() error { return m.error }

// Mark returns err as a fault of that kind or, with the empty kind, as none.
func Mark(kind messages.Fault, err error) error {
	if err == nil {
		return nil
	}
	return marked{kind, err}
}

// hostErrors say that a disk or the machine has failed.
var hostErrors = []syscall.Errno{
	syscall.ENOSPC, syscall.EDQUOT, syscall.EIO, syscall.EROFS, syscall.EMFILE, syscall.ENFILE, syscall.ENOMEM,
	syscall.EAGAIN,
}

// Of returns what kind of fault an error is. It is empty if the error is nil or
// would be the same on any worker at any time.
func Of(err error) messages.Fault {
	var known marked
	var errno syscall.Errno
	switch trouble := git.TroubleOf(err); {
	case errors.As(err, &known):
		return known.kind
	case trouble == git.Unexplained:
		return messages.FaultUnsure
	case trouble != git.NoTrouble, forge.Away(err), errors.As(err, &errno) && slices.Contains(hostErrors, errno):
		return messages.FaultSure
	case errors.As(err, new(*fs.PathError)), errors.As(err, new(*os.LinkError)):
		return messages.FaultUnsure
	default:
		return ""
	}
}

var (
	// sureWords are those of a resolver, a package manager, git, curl or a full disk.
	sureWords = regexp.MustCompile(`(?i)could ?n[o']t resolve (host|proxy)|temporary failure in name resolution|` +
		`\bEAI_AGAIN\b|network is unreachable|server misbehaving|no space left on device|disk quota exceeded|` +
		`npm (ERR!|error) (network|code (ECONN\w+|ENOTFOUND|ETIMEDOUT|EHOSTUNREACH|ENETUNREACH|E429|E5\d\d))|` +
		`ERR_PNPM_(META_FETCH_FAIL|FETCH_(429|5\d\d))|trouble with your network connection|` +
		`/@(v/\S+|latest)"?: (dial tcp|read tcp|proxyconnect|net/http|EOF|bad gateway|429 |5\d\d )|` +
		`connection broken by '|too many 5\d\d error responses|error sending request for url|` +
		`spurious network error|failed to download from|could not transfer artifact|` +
		`tunnel.{0,80}\b502\b|` + // the worker's own proxy cannot reach the host
		`could not fetch specs from|curl: \((5|6|7|28|35|52|56)\)|returned error: (429|5\d\d)|` +
		`(registry|mirror)\b.{0,80}(unavailable|unreachable|timed out|connection refused|is down)`)
	// unsureWords may as well be those of a test that fails to reach its own server.
	unsureWords = regexp.MustCompile(`(?i)connection (refused|reset|timed out)|no such host|i/o timeout|` +
		`\bE(CONNREFUSED|CONNRESET|NOTFOUND|TIMEDOUT|HOSTUNREACH|NETUNREACH)\b|name or service not known|` +
		`TLS handshake timeout|no route to host|failed to connect to|service (temporarily )?unavailable|` +
		`bad gateway|gateway time-?out|too many requests`)
)

// InOutput says how much the output of a command that failed looks like an
// outage of the network, a registry or the disk. Any program can print such
// words, so they count only if the base prints them too.
func InOutput(output string) messages.Fault {
	switch {
	case sureWords.MatchString(output):
		return messages.FaultSure
	case unsureWords.MatchString(output):
		return messages.FaultUnsure
	default:
		return ""
	}
}
