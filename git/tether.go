package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"
)

// A Tether ties a command to its caller. Once the caller is killed or frozen, or
// may no longer act, the command ends, and so does all that it has started.
type Tether struct {
	// Confirm returns nil if the command may go on. It may wait to find out.
	Confirm func(context.Context) error
	// Slack is how long the command goes on without that.
	Slack time.Duration
}

var errUntethered = errors.New("it was stopped, since its worker was frozen or out of touch with the lead")

// watchdog runs its arguments once a line comes on descriptor 3. It ends its process group
// if that is closed, or if a line is late, unless "done" has come. It is a process of its
// own because a frozen caller can end nothing.
const watchdog = `slack=$1; shift
await() {
	(command -p sleep "$slack" && kill 0) &
	read -r word <&3 || kill 0
	kill $!
}
await >/dev/null 2>&1
(while [ "$word" != done ]; do await; done) >/dev/null 2>&1 &
exec "$@" 3<&-`

// run is cmd.Run under the watchdog. cmd must lead a process group.
func (t *Tether) run(ctx context.Context, cmd *exec.Cmd) error {
	watched, line, err := os.Pipe()
	if err != nil {
		return err
	}
	defer line.Close()
	cmd.Args = append([]string{"sh", "-c", watchdog, "sh", fmt.Sprint(t.Slack.Seconds()), cmd.Path}, cmd.Args[1:]...)
	cmd.Path, cmd.ExtraFiles = "/bin/sh", []*os.File{watched}
	err = cmd.Start()
	watched.Close()
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	fed := make(chan struct{})
	go func() {
		defer close(fed)
		t.feed(ctx, line)
	}()
	err = cmd.Wait()
	stop()
	<-fed
	_, _ = line.WriteString("done\n") // a credential cache may stay
	if cmd.ProcessState != nil && !cmd.ProcessState.Exited() {
		return fmt.Errorf("%w (%w)", errUntethered, err)
	}
	return err
}

func (t *Tether) feed(ctx context.Context, line *os.File) {
	const linesPerSlack = 5
	ticker := time.NewTicker(t.Slack / linesPerSlack)
	defer ticker.Stop()
	for t.Confirm(ctx) == nil {
		_, _ = line.WriteString("\n") // if the watchdog has gone, so has the command
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}
