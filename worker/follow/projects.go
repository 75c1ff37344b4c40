package follow

import (
	"bytes"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/google/renameio/v2"

	"github.com/muster/muster/git/forge"
	"github.com/muster/muster/messages"
	"github.com/muster/muster/worker/publish"
)

// saveEvery is the least time between two writes of a project's answers.
const saveEvery = time.Minute

// Projects keeps, for each project, what a worker has read of its forge. Its zero value is ready, and safe for concurrent use.
type Projects struct {
	// Dir, if set, is where the forges' answers outlast the worker. Reading them all anew uses much of a rate limit.
	Dir string
	// Now, if set, stands in for the clock.
	Now func() time.Time

	mu     sync.Mutex
	byName map[string]*project
}

type project struct {
	digest string // of its settings
	watch  *forge.Watch
	now    func() time.Time
	file   string // for the watch's answers, if any

	turn    sync.Mutex
	merges  map[int64]trial // by pull request
	saved   time.Time
	learned int // as of then
}

func (all *Projects) of(remote publish.Remote) (p *project, err error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	// Only its address matters to what is kept.
	name := remote.Project.Name
	digest := (&messages.Project{Name: name, Repo: remote.Project.Repo, Forge: remote.Project.Forge}).Digest()
	if p := all.byName[name]; p != nil && p.digest == digest {
		return p, nil
	}
	p = &project{digest: digest, now: all.Now, merges: map[int64]trial{}}
	if p.now == nil {
		p.now = time.Now
	}
	if p.watch, err = remote.Watch(p.now); err != nil {
		return nil, err
	}
	if all.Dir != "" {
		p.file = filepath.Join(all.Dir, digest)
		p.load()
	}
	if all.byName == nil {
		all.byName = map[string]*project{}
	}
	all.byName[name] = p
	return p, nil
}

// load and save pass over any failure, which only costs requests.
func (p *project) load() {
	if data, err := os.ReadFile(p.file); err == nil && p.watch.Load(bytes.NewReader(data)) == nil {
		p.learned = p.watch.Learned()
	}
}

func (p *project) save() {
	learned := p.watch.Learned()
	if p.file == "" || learned == p.learned || p.now().Sub(p.saved) < saveEvery {
		return
	}
	p.saved = p.now()
	var data bytes.Buffer
	if p.watch.Save(&data) == nil && os.MkdirAll(filepath.Dir(p.file), 0o700) == nil &&
		renameio.WriteFile(p.file, data.Bytes(), 0o600, renameio.WithTempDir(filepath.Dir(p.file))) == nil {
		p.learned = learned
	}
}
