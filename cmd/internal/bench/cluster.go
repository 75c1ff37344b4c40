package bench

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v4"
	nats "github.com/nats-io/nats-server/v2/server"
)

const nodes = 3

// nodeConfig is that of deploy/cluster, on loopback.
const nodeConfig = `server_name: n%d
listen: %q
max_payload: 4MB
jetstream {store_dir: %q, sync_interval: always}
cluster {name: muster, listen: %q, routes: [%s]}
include accounts.conf
`

// startCluster starts three NATS servers under path, as the outside server of
// the fleet's directory, and issues the workers' credentials. The caller stops f.nodes.
func (f *fleet) startCluster(ctx context.Context, path string) error {
	addresses, err := freeAddresses(ctx, 2*nodes)
	if err != nil {
		return err
	}
	clients, routes := addresses[:nodes], addresses[nodes:]
	servers := "nats://" + strings.Join(clients, ",nats://")
	if err := f.dir.KeepAccounts(servers, filepath.Join(path, "accounts.conf")); err != nil {
		return err
	}
	keyring, _, err := f.dir.Outside()
	if err != nil {
		return err
	}
	if err := f.issue(keyring.Issue); err != nil {
		return err
	}
	for i := range nodes {
		store := filepath.Join(path, fmt.Sprint("n", i))
		peers := "nats://" + strings.Join(routes, ", nats://")
		config := fmt.Appendf(nil, nodeConfig, i, clients[i], store, routes[i], peers)
		if err := os.WriteFile(store+".conf", config, 0o600); err != nil {
			return err
		}
		options, err := nats.ProcessConfigFile(store + ".conf")
		if err != nil {
			return err
		}
		options.NoSigs = true
		node, err := nats.NewServer(options)
		if err != nil {
			return err
		}
		node.Start()
		f.nodes = append(f.nodes, node)
	}
	return backoff.Retry(func() error {
		seesAll := func(node *nats.Server) bool { return len(node.JetStreamClusterPeers()) == nodes }
		if !slices.ContainsFunc(f.nodes, seesAll) {
			return errors.New("the cluster did not form")
		}
		return nil
	}, backoff.WithContext(backoff.WithMaxRetries(backoff.NewConstantBackOff(20*time.Millisecond), 3000), ctx))
}

func (f *fleet) stopCluster() {
	for _, node := range f.nodes {
		node.Shutdown()
		node.WaitForShutdown()
	}
}

// freeAddresses is for servers that must know each other's ports before they start.
func freeAddresses(ctx context.Context, n int) (addresses []string, err error) {
	for range n {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		addresses = append(addresses, listener.Addr().String())
	}
	return addresses, nil
}
