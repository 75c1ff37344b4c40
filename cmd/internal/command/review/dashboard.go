package review

import (
	"context"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/messages/client"
)

type dashboardOptions struct {
	*cli.Streams
	fleet *connect.Fleet

	noOpen, signOut bool
}

// Dashboard returns `muster dashboard`.
func Dashboard(streams *cli.Streams, fleet *connect.Fleet) *cobra.Command {
	o := &dashboardOptions{Streams: streams, fleet: fleet}
	cmd := &cobra.Command{
		Use:   "dashboard",
		Short: "Print a link that signs you in to the dashboard, and open it",
		Long: `Print a link that signs you in to the dashboard, with the name and the rights of your credential.
It works once, within ten minutes. In a terminal on a desktop, it also opens in your browser.`,
		Example: `  muster dashboard
  muster dashboard --no-open --url-file alice.url
  muster dashboard --sign-out`,
		Args: cli.Arguments(),
	}
	cmd.Flags().BoolVar(&o.noOpen, "no-open", false, "only print the link, as for another device")
	cmd.Flags().BoolVar(&o.signOut, "sign-out", false, "end your sign-ins in every browser, and print no link")
	return o.fleet.Command(cmd, o.run)
}

func (o *dashboardOptions) run(ctx context.Context, c *client.Client, _ []string) error {
	who := c.Identity()
	if o.signOut {
		return o.fleet.Confirm(ctx, c, messages.Command{Verb: messages.SignOut}, who.Name+" is signed out everywhere.")
	}
	effect, err := c.Do(ctx, messages.Command{Verb: messages.SignIn})
	if err != nil {
		return err
	}
	link := struct {
		Dashboard string `json:"dashboard"`
		messages.Identity
	}{effect.URL, who}
	o.Print(link, func() {
		o.Out.Printf("%s\n", effect.URL)
		o.Err.Printf("The link signs you in as %s. It works once, within ten minutes.\n", who.Name)
		// A browser would use up a link that is piped elsewhere.
		if opener := desktopOpener(); opener != "" && o.Out.Terminal && !o.noOpen {
			// The opener may last as long as the browser, so it outlives this command and its terminal.
			open := exec.CommandContext(context.WithoutCancel(ctx), opener, effect.URL)
			open.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
			if err := open.Start(); err != nil {
				o.Err.Printf("Open it yourself: %s\n", err.Error())
			}
		}
	})
	return nil
}

// desktopOpener names the program that opens a link, or is empty where the user sees no desktop.
func desktopOpener() string {
	switch {
	case os.Getenv("SSH_CONNECTION") != "":
		return ""
	case runtime.GOOS == "darwin":
		return "open"
	case os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY") != "":
		return "xdg-open"
	default:
		return ""
	}
}
