package messages

import "fmt"

// A Code is the kind of an Error. It is an error itself, for errors.Is.
type Code string

func (c Code) Error() string { return string(c) }

// The codes.
const (
	ErrNotFound    Code = "not-found"
	ErrInvalid     Code = "invalid"     // the request is malformed
	ErrRefused     Code = "refused"     // the request is not allowed, or not in this state
	ErrNameTaken   Code = "name-taken"  // another live worker has the name
	ErrNoWorker    Code = "no-worker"   // nothing was done; see Command.Own
	ErrUnavailable Code = "unavailable" // try again
	ErrDamaged     Code = "damaged"     // stored data is missing or altered; see Damaged
)

// An Error is the lead's answer to a request that it did not carry out.
type Error struct {
	Code    Code
	Message string
}

// Errorf returns an Error of this code.
func (c Code) Errorf(format string, args ...any) error {
	return &Error{c, fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string { return e.Message }

// Unwrap returns the code.
func (e *Error) Unwrap() error { return e.Code }

// Damaged returns an Error of code ErrDamaged, which says what is wrong and what to do.
func Damaged(format string, args ...any) error {
	const remedy = "use `muster restore` to bring a backup into a new data directory or server"
	return ErrDamaged.Errorf("the stored data is damaged: %s; %s", fmt.Sprintf(format, args...), remedy)
}
