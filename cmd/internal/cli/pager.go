package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"github.com/muster/muster/cmd/internal/display"
)

// Page shows what write prints through the user's pager, and waits until they leave it.
func (s *Streams) Page(write func(*display.Printer) error) error {
	pager, set := os.LookupEnv("PAGER")
	if _, err := exec.LookPath("less"); !set && err == nil {
		pager = "less"
	}
	if pager == "" || os.Getenv("TERM") == "dumb" {
		return write(s.Out)
	}
	cmd := exec.Command("sh", "-c", pager) // with no context: Ctrl-C is the pager's to handle
	// As git has it: show colours, and neither clear the screen nor wait if all fits on it.
	cmd.Env = append(os.Environ(), "LESS="+cmp.Or(os.Getenv("LESS"), "FX")+" -R")
	cmd.Stdout, cmd.Stderr = s.Out.Raw(), s.Err.Raw()
	in, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return fmt.Errorf("start the pager: %w", err)
	}
	err = write(s.Out.Through(in))
	_ = in.Close() // Wait tells how the pager ended
	if failed := cmd.Wait(); cmd.ProcessState.ExitCode() > 0 {
		return fmt.Errorf("the pager %q failed: %w; set PAGER to another, or to nothing", pager, failed)
	}
	if errors.Is(err, syscall.EPIPE) { // the user left before the end
		return nil
	}
	return err
}
