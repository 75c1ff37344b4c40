// Package cli holds what all commands have in common: streams, flags, input and exit codes.
package cli

import (
	"context"
	"io"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/display"
)

// Streams are how a command and its user reach each other.
type Streams struct {
	In       io.Reader
	Out, Err *display.Printer // results; diagnostics
	JSON     bool             // set by --json
	// Stop is the context of the command, and ends at the first Ctrl-C. Hurry
	// ends at the second, so it is the one to clean up under.
	Stop, Hurry context.Context
}

// JSONFlag adds --json, which sets JSON.
func (s *Streams) JSONFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&s.JSON, "json", false, "print JSON")
}

// Print prints v under --json, and otherwise calls forPeople.
func (s *Streams) Print(v any, forPeople func()) {
	if s.JSON {
		s.Out.JSON(v)
	} else {
		forPeople()
	}
}

// Logger logs to stderr from this level up: for people on a terminal, else as JSON.
func (s *Streams) Logger(level zerolog.Level) zerolog.Logger {
	w := s.Err.Raw()
	if s.Err.Terminal {
		w = zerolog.ConsoleWriter{Out: w, NoColor: !s.Err.Color, TimeFormat: time.TimeOnly}
	}
	return zerolog.New(w).Level(level).With().Timestamp().Logger()
}
