package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/runner"
)

const (
	// maxArgument is the longest argument that Linux passes to a program.
	maxArgument = 128<<10 - 1
	// lastWords is how much of a failed agent's output its reason quotes.
	lastWords = 1 << 10
)

// A placeholder is a whole argument or the value of a --flag=. Inside a longer
// argument it is left alone, because that may be a script for a shell.
var placeholder = regexp.MustCompile(`^(-[\w.-]+=)?\{(prompt|dir|model|budget|timeout)\}$`)

// runCommand runs an agent that is any program.
func (j Job) runCommand(ctx context.Context) (Result, error) {
	args, err := j.expand()
	if err != nil {
		return Result{}, err
	}
	answer, words := runner.NewTail(messages.MaxAnswer), runner.NewTail(lastWords)
	c := j.command(args, nil)
	c.Stdout = io.MultiWriter(answer, words, lenient{j.Log})
	c.Stderr = c.Stdout
	exit, err := runner.Run(ctx, c)
	if err != nil {
		return Result{}, err
	}
	r := Result{Outcome: messages.OutcomeOK, Answer: strings.TrimSpace(answer.String())}
	if exit.Code != 0 {
		r.Outcome, r.Reason = j.stopped(exit, words.String())
	}
	if outcome, ok := refusal(r.Answer); ok && !exit.TimedOut {
		r.Outcome, r.Reason = outcome, r.Answer
	}
	return r, nil
}

// lenient hides a writer's errors, so that a full log costs no answer.
type lenient struct{ io.Writer }

func (l lenient) Write(p []byte) (int, error) {
	_, _ = l.Writer.Write(p)
	return len(p), nil
}

// expand fills in the placeholders of the agent's command. One that has no
// value is dropped, with the flag in front of it.
func (j Job) expand() ([]string, error) {
	values := map[string]string{
		"dir": j.inside(j.Dir), "model": j.Model,
		"budget": decimal(j.Budget), "timeout": decimal(ownDeadline(j.Timeout)),
	}
	var args []string
	previous := ""
	for _, arg := range j.Agent.Command {
		switch m := placeholder.FindStringSubmatch(arg); {
		case arg == "{extra}":
			args = append(args, j.Args...)
		case m == nil:
			args = append(args, arg)
		case m[2] == "prompt":
			text, err := promptArgument(m[1], j.Prompt, previous == "--")
			if err != nil {
				return nil, fmt.Errorf("%w; drop {prompt} from the command and read standard input", err)
			}
			args = append(args, text)
		case values[m[2]] != "":
			args = append(args, m[1]+values[m[2]])
		case m[1] == "" && takesValue(previous):
			args = args[:len(args)-1]
		}
		previous = arg
	}
	return args, nil
}

// ownDeadline returns the seconds that an agent may give itself, so that it can
// wind up before it is stopped.
func ownDeadline(ours time.Duration) float64 {
	if ours == 0 {
		return 0
	}
	return max(1, math.Floor(max(ours-30*time.Second, ours/2).Seconds()))
}

func takesValue(arg string) bool {
	return strings.HasPrefix(arg, "-") && strings.Trim(arg, "-") != "" && !strings.Contains(arg, "=")
}

func promptArgument(flag, prompt string, afterFlags bool) (string, error) {
	arg := flag + prompt
	if flag == "" && !afterFlags && strings.HasPrefix(prompt, "-") {
		arg = " " + prompt // The space keeps it from being read as a flag.
	}
	switch {
	case len(arg) > maxArgument:
		return "", fmt.Errorf("the prompt has %d bytes, and an argument holds at most %d", len(arg), maxArgument)
	case strings.ContainsRune(arg, 0):
		return "", errors.New("the prompt has a NUL byte, which an argument cannot hold")
	}
	return arg, nil
}

// decimal formats a limit, or returns "" if there is none.
func decimal(n float64) string {
	if n <= 0 {
		return ""
	}
	return strconv.FormatFloat(n, 'f', -1, 64)
}
