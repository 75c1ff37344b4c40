package agent

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/muster/muster/worker/proxy"
	"github.com/muster/muster/worker/runner"
)

// connect gives the agent its way to a service: the proxy and its tokens, or
// else the keys themselves. It returns the base URL, or "" for the usual one.
func (l *launch) connect(s service) string {
	keys := slices.DeleteFunc(slices.Clone(l.access.keys), func(k key) bool { return k.service != s })
	var values []string
	for _, k := range keys {
		values = append(values, k.value)
	}
	url := strings.TrimSuffix(l.person.get(s.variable), "/")
	if len(keys) > 0 && !l.Agent.Direct {
		var err error
		if url, values, err = l.throughProxy(s, url, values); err != nil {
			l.check(fmt.Errorf("%s: %w", s.variable, err))
			return ""
		}
		// Naming a key, or its base URL, in `env` does not get it past the proxy.
		kept := SignedIn(l.Agent, l.person).Kept
		l.Agent.Env = slices.DeleteFunc(slices.Clone(l.Agent.Env), func(name string) bool {
			return name == s.variable || slices.Contains(kept, name)
		})
	} else {
		l.allow(s.hosts)
	}
	l.Bounds.Wall = l.Bounds.Wall.Naming(url)
	for i, k := range keys {
		l.set(k.variable, values[i])
	}
	if url != "" {
		l.set(s.variable, url)
	}
	return url
}

func (l *launch) throughProxy(s service, url string, keys []string) (local string, tokens []string, err error) {
	if l.proxy == nil {
		if l.proxy, err = proxy.Start(l.Prices, l.Budget); err != nil {
			return "", nil, err
		}
		// An HTTP proxy of the network's would not find ours.
		exempt := cmp.Or(runner.Getenv(l.Env, "NO_PROXY"), runner.Getenv(l.Env, "no_proxy"))
		if exempt != "*" {
			exempt = strings.TrimPrefix(exempt+",127.0.0.1", ",")
		}
		l.set("NO_PROXY", exempt)
		l.set("no_proxy", exempt)
	}
	if s != openAIService {
		// The agents add the version, which opencode's users write in the URL.
		url = strings.TrimSuffix(strings.TrimSuffix(url, "/v1"), "/v1beta")
	}
	return l.proxy.Serve(s.api, cmp.Or(url, s.api.URL), keys...)
}

// status says what is known of the agent's calls.
func (l *launch) status() proxy.Status {
	switch {
	case l.proxy != nil:
		return l.proxy.Status()
	case l.journal != nil:
		return l.journal.status()
	}
	return proxy.Status{}
}
