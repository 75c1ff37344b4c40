package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
)

// ErrFailed gives exit code 1 and no message: the output has said what failed.
var ErrFailed = errors.New("the work failed")

// A usageError is bad usage or configuration, which gives exit code 2.
type usageError struct{ error }

func (e usageError) Unwrap() error { return e.error }

// Usage marks err as bad usage or configuration.
func Usage(err error) error { return usageError{err} }

// Usagef is Usage for an error that fmt.Errorf makes.
func Usagef(format string, args ...any) error { return Usage(fmt.Errorf(format, args...)) }

// WithAdvice adds a line to err that says what to do next.
func WithAdvice(err error, advice string) error { return fmt.Errorf("%w\n%s", err, advice) }

// Exit says what went wrong, if the output has not, and returns the exit code.
func (s *Streams) Exit(err error) int {
	switch {
	case err == nil:
		return 0
	case errors.Is(err, ErrFailed):
	case errors.Is(err, context.Canceled):
		s.Err.Printf("muster: interrupted\n")
	case errors.Is(err, fs.ErrNotExist) && errors.As(err, new(usageError)):
		s.Err.Block("", "muster: "+WithAdvice(err, "Check the path, which starts at the current folder.").Error())
	default:
		s.Err.Block("", "muster: "+err.Error())
	}
	if errors.As(err, new(usageError)) {
		return 2
	}
	return 1
}
