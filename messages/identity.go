package messages

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// A Role is what a credential may do.
type Role string

// The roles.
const (
	RoleOperator Role = "operator"
	RoleMember   Role = "member"
	RoleWorker   Role = "worker"
	RoleBridge   Role = "bridge"
	RoleObserver Role = "observer"
	RoleJoin     Role = "join" // enrols workers, each with a credential of its own
)

// Roles lists every role.
var Roles = []Role{RoleOperator, RoleMember, RoleWorker, RoleBridge, RoleObserver, RoleJoin}

// A Grant is what a role may do, on the subjects that end in the holder's name.
type Grant struct {
	Sends   []Subject // and gets an answer
	Hears   []Subject
	Events  bool // hears all events
	Replies bool // pulls from its consumer of RepliesStream, and acknowledges
}

// Grants is the table of access. An operator has no row, and may do anything.
var Grants = map[Role]Grant{
	RoleMember: {Events: true, Sends: []Subject{
		SubjectSubmit, SubjectUpload, SubjectAttach, SubjectQuery, SubjectCommand, SubjectGet, SubjectHistory,
		SubjectProjects,
	}},
	RoleWorker: {Sends: []Subject{SubjectReport, SubjectPut, SubjectFetch, SubjectHandOn, SubjectBase}, Hears: []Subject{SubjectAssign}},
	RoleBridge: {
		Sends: []Subject{SubjectSubmit, SubjectUpload, SubjectAttach, SubjectReview, SubjectProjects},
		Hears: []Subject{SubjectReply}, Replies: true,
	},
	RoleObserver: {Sends: []Subject{SubjectHistory}, Events: true},
	RoleJoin:     {Sends: []Subject{SubjectEnrol}},
}

// An Identity is who holds a credential.
type Identity struct {
	Role Role   `json:"role"`
	Name string `json:"name"`
}

// LocalOperator is whoever uses the data directory itself, or a user whose name muster did not make.
var LocalOperator = Identity{RoleOperator, "operator"}

// User returns the NATS user name of the identity, such as "bridge.slack".
func (id Identity) User() string { return string(id.Role) + "." + id.Name }

// Source returns the source that the identity submits as.
func (id Identity) Source() string {
	if id.Role == RoleOperator {
		return SourceCLI
	}
	return id.Name
}

// Submits reports whether the identity may submit tasks.
func (id Identity) Submits() bool {
	return id.Role == RoleOperator || id.Role == RoleMember || id.Role == RoleBridge
}

// Check reports whether a credential can be made for the identity.
func (id Identity) Check() error {
	switch {
	case !slices.Contains(Roles, id.Role):
		return fmt.Errorf("there is no role %.40q; use operator, member, worker, join, bridge or observer", id.Role)
	case id.Role != RoleOperator && id.Submits() && strings.EqualFold(id.Name, SourceCLI):
		return fmt.Errorf("source %s is the operator's; choose another name", SourceCLI)
	case id.Role == RoleJoin && strings.HasPrefix(id.Name+"-", OwnPrefix):
		return fmt.Errorf("workers named %s... are those of `muster run`; choose another name", OwnPrefix)
	}
	return CheckName(id.Name)
}

// ParseUser is the reverse of User. It reports false for a user name that
// muster did not make, as on an outside server.
func ParseUser(user string) (Identity, bool) {
	role, name, _ := strings.Cut(user, ".")
	id := Identity{Role(role), name}
	return id, id.Check() == nil
}

// OwnPrefix starts the name of each worker that a command brings for itself.
const OwnPrefix = "run-"

// A Holder is a credential, as `muster creds ls --json` prints it.
type Holder struct {
	Identity
	Issued time.Time `json:"issued"`
	Join   string    `json:"join,omitempty"` // the join credential that enrolled this worker
}

// An Enrolment asks, with a join credential, for the credential of one worker.
// It is answered with an Effect that has a URL, and is safe to repeat.
type Enrolment struct {
	Name string `json:"name"` // see EnrolledName
	// Key is a secret that the worker makes once and keeps. With it, the worker
	// gets its name back at once after a restart.
	Key string `json:"key"`
}

// EnrolledName returns the name of a worker that enrols with a join credential.
// It always starts with that credential's name, so that its holder cannot take
// one that routing rules keep for another worker.
func EnrolledName(join, name string) string {
	return join + "-" + strings.TrimPrefix(name, join+"-")
}
