package supervisor

import (
	"bufio"
	"encoding/gob"
	"errors"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

// A session is a supervisor, as the worker sees it.
type session struct {
	t      *testing.T
	pipe   *os.File
	orders *gob.Encoder
	report *gob.Decoder
	output *bufio.Reader
}

func script(text string) Order {
	return Order{
		Path: "/bin/sh", Args: []string{"sh", "-c", text}, Dir: "/",
		Env: []string{"PATH=/usr/bin:/bin"}, StopSignal: syscall.SIGTERM,
	}
}

func start(t *testing.T, o Order) *session {
	t.Helper()
	ordersR, ordersW, errOrders := os.Pipe()
	reportR, reportW, errReport := os.Pipe()
	cmd := &exec.Cmd{Path: Self, Args: []string{Name}, Env: Env, ExtraFiles: []*os.File{ordersR, reportW}}
	output, errOutput := cmd.StdoutPipe()
	if err := errors.Join(errOrders, errReport, errOutput, cmd.Start(), ordersR.Close(), reportW.Close()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _, _ = ordersW.Close(), cmd.Wait(), reportR.Close() })
	s := &session{t, ordersW, gob.NewEncoder(ordersW), gob.NewDecoder(reportR), bufio.NewReader(output)}
	s.send(o)
	return s
}

func (s *session) send(value any) {
	s.t.Helper()
	if err := s.orders.Encode(value); err != nil {
		s.t.Fatal(err)
	}
}

func (s *session) awaitLine() {
	s.t.Helper()
	if _, err := s.output.ReadString('\n'); err != nil {
		s.t.Fatal(err)
	}
}

// end returns the report, once no process is left that holds the output.
func (s *session) end() (rep Report) {
	s.t.Helper()
	_, err := io.Copy(io.Discard, s.output)
	if err := errors.Join(err, s.report.Decode(&rep)); err != nil {
		s.t.Fatal(err)
	}
	return rep
}

func TestTheReportSaysHowTheCommandEnded(t *testing.T) {
	for text, want := range map[string]Report{
		"true":               {},
		"exit 3":             {Code: 3},
		"kill -USR1 $$":      {Code: -1, Signal: "SIGUSR1"},
		"sleep 600 & exit 4": {Code: 4},
	} {
		if got := start(t, script(text)).end(); got != want {
			t.Errorf("%q ended as %+v, want %+v", text, got, want)
		}
	}
}

func TestAProgramThatCannotStartIsReported(t *testing.T) {
	o := script("")
	o.Path = "/no/such/program"
	if got := start(t, o).end(); !strings.Contains(got.StartError, o.Path) {
		t.Errorf("the report is %+v", got)
	}
}

func TestAStopSendsTheOrderedSignal(t *testing.T) {
	o := script("echo ready; exec sleep 600")
	o.StopSignal = syscall.SIGUSR2
	s := start(t, o)
	s.awaitLine()
	s.send(true)
	if got, want := s.end(), (Report{Code: -1, Signal: "SIGUSR2", Stopped: true}); got != want {
		t.Errorf("the report is %+v, want %+v", got, want)
	}
}

func TestTheCommandEndsWithItsWorker(t *testing.T) {
	s := start(t, script("trap '' TERM; sleep 600 & echo ready; wait"))
	s.awaitLine()
	if err := s.pipe.Close(); err != nil {
		t.Fatal(err)
	}
	if got := s.end(); got != (Report{}) {
		t.Errorf("the report is %+v", got)
	}
}

func TestLimitsCountAllProcessesTogether(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("limits are measured on Linux")
	}
	const eight = "for i in 1 2 3 4 5 6 7 8; do (x=$(head -c 2000000 /dev/zero | tr '\\0' x); sleep 600; :) & done; wait"
	for want, limits := range map[string]Limits{"limits.processes": {Processes: 5}, "limits.memory": {Memory: 10 << 20}} {
		o := script(eight)
		o.Limits = limits
		if got := start(t, o).end(); !strings.Contains(got.Exceeded, want) || got.Code != -1 {
			t.Errorf("under %+v, the report is %+v", limits, got)
		}
	}
	o := script("sleep 0.12")
	o.Limits = Limits{Processes: 5, Memory: 100 << 20}
	if got := start(t, o).end(); got != (Report{}) {
		t.Errorf("within its limits, the report is %+v", got)
	}
}
