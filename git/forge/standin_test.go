package forge

import (
	"strings"
	"testing"

	"github.com/muster/muster/git/forge/githubtest"
)

type object = githubtest.Object

var refuse, user = githubtest.Refuse, githubtest.User

type standIn struct {
	*githubtest.Server
	t *testing.T
}

func newStandIn(t *testing.T) (*standIn, *Forge) {
	t.Parallel()
	s := &standIn{githubtest.Start(t), t}
	t.Cleanup(func() { pauses.Delete(caller{strings.TrimPrefix(s.URL, "http://"), githubtest.Token}) }) // the port will be used again
	return s, s.open(githubtest.Token)
}

func (s *standIn) open(token string) *Forge {
	return open(s.t, Config{Kind: GitHub, URL: s.URL, Repo: githubtest.Name}, token)
}
