package server

import (
	"fmt"
	"regexp"

	"github.com/rs/zerolog"
)

// logger passes the NATS server's log on. Its notices are routine, and its
// warnings are mostly about choices that muster has made.
type logger struct {
	log   zerolog.Logger
	fatal chan error
	stuck chan string // why JetStream has stopped writing
}

// stuckWords is how the server says that a stream, or all of JetStream, takes no
// more writes until a restart. It says so nowhere but in its log.
var stuckWords = regexp.MustCompile(`(?i)critical write error|disabling JetStream|will be DISABLED`)

func (l *logger) write(level zerolog.Level, format string, args []any) {
	if level >= zerolog.DebugLevel {
		if line := fmt.Sprintf(format, args...); stuckWords.MatchString(line) {
			select {
			case l.stuck <- line:
			default:
			}
		}
	}
	if e := l.log.WithLevel(level); e.Enabled() {
		e.Str("detail", fmt.Sprintf(format, args...)).Msg("nats server")
	}
}

func (l *logger) Tracef(format string, args ...any)  { l.write(zerolog.TraceLevel, format, args) }
func (l *logger) Debugf(format string, args ...any)  { l.write(zerolog.TraceLevel, format, args) }
func (l *logger) Noticef(format string, args ...any) { l.write(zerolog.DebugLevel, format, args) }
func (l *logger) Warnf(format string, args ...any)   { l.write(zerolog.DebugLevel, format, args) }
func (l *logger) Errorf(format string, args ...any)  { l.write(zerolog.WarnLevel, format, args) }

func (l *logger) Fatalf(format string, args ...any) {
	select {
	case l.fatal <- fmt.Errorf(format, args...):
	default:
		l.write(zerolog.ErrorLevel, format, args)
	}
}
