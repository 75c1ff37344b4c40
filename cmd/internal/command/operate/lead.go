// Package operate holds the commands that run a fleet and look after it.
package operate

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"regexp"
	"strings"
	"syscall"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/connect"
	"github.com/muster/muster/cmd/internal/display"
	"github.com/muster/muster/cmd/internal/host"
	"github.com/muster/muster/cmd/internal/monitor"
	"github.com/muster/muster/lead/datadir"
	"github.com/muster/muster/lead/web/access"
)

type leadOptions struct {
	*cli.Streams
	fleet *connect.Fleet

	config, listen, http, dashboardURL, cert, key string
	advertise                                     []string
}

// Lead returns `muster lead`.
func Lead(streams *cli.Streams, fleet *connect.Fleet) *cobra.Command {
	o := &leadOptions{Streams: streams, fleet: fleet}
	cmd := &cobra.Command{
		Use:   "lead",
		Short: "Run the server and the lead, for workers that run elsewhere",
		Example: `  muster lead --listen 0.0.0.0:4222 --advertise lead.example.com
  muster lead --server nats://nats.internal:4222`,
		Args: cli.Arguments(),
		RunE: o.run,
	}
	o.addFlags(cmd)
	return cmd
}

func (o *leadOptions) run(cmd *cobra.Command, _ []string) error {
	server, err := listenHTTP(o.Streams, o.http)
	if err != nil {
		return err
	}
	return o.lead(cmd.Context(), server, func(ctx context.Context, at addresses) error {
		o.announce(at, "The lead is up", o.fleet.Suggest("worker", "add a worker on this machine"))
		<-ctx.Done()
		return nil
	})
}

func (o *leadOptions) addFlags(cmd *cobra.Command) {
	cli.ConfigFlag(cmd, &o.config)
	cmd.Flags().StringVar(&o.listen, "listen", "",
		"serve NATS on `HOST:PORT` (default "+datadir.DefaultListen+"); beyond loopback, with TLS")
	cmd.Flags().StringVar(&o.http, "http", "", "serve the dashboard, /healthz, /readyz and /metrics on `HOST:PORT`")
	cmd.Flags().StringVar(&o.dashboardURL, "dashboard-url", "",
		"the `URL` at which people reach the dashboard, such as a TLS proxy's (default: that of --http)")
	cmd.Flags().StringSliceVar(&o.advertise, "advertise", nil, "a `HOST[:PORT]` by which others reach this server; "+
		"may be repeated, and the first goes into URLs (default: that of --listen, or this machine's name)")
	cmd.Flags().StringVar(&o.cert, "tls-cert", "", "serve the certificate chain in `FILE`, in place of muster's own")
	cmd.Flags().StringVar(&o.key, "tls-key", "", "the `FILE` of that certificate's key")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	o.fleet.Flags(cmd)
	o.JSONFlag(cmd)
}

// addresses say where a lead is reached.
type addresses struct {
	NATS      string `json:"address"`
	HTTP      string `json:"http,omitempty"`
	Dashboard string `json:"dashboard,omitempty"` // signs its first visitor in
}

// lead runs the lead that the flags describe, for as long as beside runs. It
// then closes the server, which may be nil.
func (o *leadOptions) lead(
	ctx context.Context, server *monitor.Server, beside func(context.Context, addresses) error,
) error {
	if server != nil {
		defer server.Close()
	}
	options, err := o.serverOptions()
	if err != nil {
		return err
	}
	if options.Config, err = cli.LoadConfig(o.config); err != nil {
		return err
	}
	dir, err := o.fleet.Dir()
	if err != nil {
		return err
	}
	var metrics *monitor.Lead
	var signIns *access.SignIns
	if server != nil {
		if signIns, err = access.Open(dir, cmp.Or(o.dashboardURL, httpURL(server))); err != nil {
			return err
		}
		metrics = server.Lead()
		options.Observer, options.SignIns = metrics, signIns
	}
	err = host.LeadBeside(ctx, dir, options, func(ctx context.Context, address string) error {
		if server == nil {
			return beside(ctx, addresses{NATS: address})
		}
		c, err := connect.Await(ctx, dir, options.Server, nil)
		if err != nil && ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		defer c.Close()
		metrics.Connected(c)
		o.serveDashboard(server, signIns, c, options.Log)
		at := addresses{NATS: address, HTTP: httpURL(server)}
		if o.JSON || o.Out.Terminal { // any other output may be a service's log
			if at.Dashboard, err = signIns.Link(c.Identity()); err != nil {
				return err
			}
		}
		return beside(ctx, at)
	})
	if errors.Is(err, syscall.EADDRINUSE) {
		return cli.WithAdvice(err, "Choose another port with --listen.")
	}
	return connect.AdviseConnect(err)
}

// advertised matches a name or an address, with or without a port.
var advertised = regexp.MustCompile(`^([\w.-]+|\[[\da-fA-F:.]+\])(:\d{1,5})?$`)

// serverOptions returns what the flags say of the lead's server.
func (o *leadOptions) serverOptions() (options datadir.LeadOptions, err error) {
	options = datadir.LeadOptions{Listen: o.listen, Advertise: o.advertise, Log: o.Logger(zerolog.InfoLevel)}
	if options.Server, err = o.fleet.URL(); err != nil {
		return options, err
	}
	if options.Server != "" && (o.listen != "" || o.cert != "" || o.advertise != nil) {
		return options, cli.Usagef("--listen, --advertise and --tls-cert are for muster's own server, " +
			"but MUSTER_URL, --url-file or --server names an outside one; drop one of them")
	}
	if _, _, err := net.SplitHostPort(cmp.Or(o.listen, datadir.DefaultListen)); err != nil {
		return options, cli.Usagef("--listen takes HOST:PORT, such as %s: %w", datadir.DefaultListen, err)
	}
	for _, name := range o.advertise {
		if !advertised.MatchString(name) {
			return options, cli.Usagef("--advertise takes HOST or HOST:PORT, such as lead.example.com, " +
				"with an IPv6 address in brackets")
		}
	}
	if o.dashboardURL = strings.TrimSuffix(o.dashboardURL, "/"); o.dashboardURL != "" {
		scheme, name, _ := strings.Cut(o.dashboardURL, "://")
		if scheme != "http" && scheme != "https" || !advertised.MatchString(name) {
			return options, cli.Usagef("--dashboard-url takes an address with no path, such as https://muster.example.com")
		}
	}
	if o.cert != "" {
		pair, err := tls.LoadX509KeyPair(o.cert, o.key)
		if err != nil {
			return options, cli.Usagef("--tls-cert and --tls-key: %w", err)
		}
		options.Certificate = &pair
	}
	return options, nil
}

// announce says that the fleet can be used.
func (o *leadOptions) announce(at addresses, what string, next ...cli.Suggestion) {
	o.Print(at, func() {
		o.Out.Printf("%s, with NATS on %s. Ctrl-C stops it.\n", display.Bold.Of(what), at.NATS)
		if at.Dashboard != "" {
			o.Out.Printf("Dashboard: %s\n", display.Cyan.Of(at.Dashboard))
		}
		if at.HTTP != "" {
			o.Out.Printf("`%s` prints a link that signs you in at %s.\n", o.fleet.Hint("dashboard"),
				cmp.Or(o.dashboardURL, at.HTTP))
		}
		o.Next(append(next,
			o.fleet.Suggest(`submit "fix the failing test"`, "give it a task"),
			o.fleet.Suggest("tail", "watch what happens"),
			o.fleet.Suggest("creds worker w1", "get a URL for another worker"))...)
		o.Out.Printf("\n")
	})
}
