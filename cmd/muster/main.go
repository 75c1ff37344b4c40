// Command muster runs coding agents on a fleet of machines.
package main

import (
	"context"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/command"
	"github.com/muster/muster/cmd/internal/display"
)

// leastThreads keeps a small machine busy while the inbox and the log each hold a thread in fsync.
const leastThreads = 4

func main() {
	if os.Getenv("GOMAXPROCS") == "" && runtime.GOMAXPROCS(0) < leastThreads {
		runtime.GOMAXPROCS(leastThreads)
	}
	stop, hurry := interrupts()
	streams := &cli.Streams{
		In: os.Stdin, Out: display.New(os.Stdout), Err: display.New(os.Stderr),
		Stop: stop, Hurry: hurry,
	}
	os.Exit(command.Execute(streams, os.Args[1:]))
}

// interrupts returns contexts that end at the first and at the second request
// to stop. A third ends the process.
func interrupts() (first, second context.Context) {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	first, stop := context.WithCancel(context.Background())
	second, hurry := context.WithCancel(context.Background())
	go func() {
		<-signals
		stop()
		<-signals
		hurry()
		signal.Stop(signals)
	}()
	return first, second
}
