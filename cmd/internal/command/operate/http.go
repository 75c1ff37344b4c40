package operate

import (
	"errors"
	"net"
	"net/url"
	"syscall"

	"github.com/rs/zerolog"

	"github.com/muster/muster/cmd/internal/cli"
	"github.com/muster/muster/cmd/internal/display"
	"github.com/muster/muster/cmd/internal/monitor"
	"github.com/muster/muster/lead/web"
	"github.com/muster/muster/lead/web/access"
	"github.com/muster/muster/messages/client"
)

// usualHTTP is where `muster up` serves HTTP, if it is told nothing and the port is free.
const usualHTTP = "127.0.0.1:4280"

// listenHTTP serves health and metrics where --http says. With no address it returns nil.
func listenHTTP(streams *cli.Streams, address string) (*monitor.Server, error) {
	if address == "" {
		return nil, nil
	}
	server, err := monitor.Listen(address, streams.Logger(zerolog.InfoLevel))
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, cli.WithAdvice(err, "Choose another port with --http.")
	} else if err != nil {
		return nil, cli.Usagef("--http takes a HOST:PORT of this machine, such as %s: %w", usualHTTP, err)
	}
	return server, nil
}

// listenUsualHTTP is listenHTTP for a command that serves even with no address.
func listenUsualHTTP(streams *cli.Streams, address string) (*monitor.Server, error) {
	if address != "" {
		return listenHTTP(streams, address)
	}
	if server, err := listenHTTP(streams, usualHTTP); err == nil {
		return server, nil
	}
	return listenHTTP(streams, "127.0.0.1:0") // another fleet may have it
}

// serveDashboard adds the dashboard to a lead's server.
func (o *leadOptions) serveDashboard(
	server *monitor.Server, signIns *access.SignIns, c *client.Client, log zerolog.Logger,
) {
	var names []string
	for _, address := range append([]string{o.http}, o.advertise...) {
		names = append(names, (&url.URL{Host: address}).Hostname())
	}
	if !server.Addr.IP.IsLoopback() {
		log.Warn().Stringer("address", server.Addr).
			Msg("HTTP is not encrypted; from another machine, open the dashboard through ssh -L or a TLS proxy")
	}
	server.Mux.Handle("/", signIns.Guard(names, web.New(c, display.Words{}, signIns.Path())))
}

// httpURL returns how this machine reaches a server.
func httpURL(server *monitor.Server) string {
	address := *server.Addr
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + address.String()
}
