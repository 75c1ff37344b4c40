package slot

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strconv"

	"github.com/muster/muster/git"
	"github.com/muster/muster/messages"
)

// A Pool is a set of a project's slots, whose names end in it.
type Pool string

// The pools.
const (
	Runs   Pool = ""  // for the steps that count against the worker's slots
	Extras Pool = "t" // for the checks of a preflight or a publication, which wait behind no run
)

// A User is a task, or one of its candidates, which work at once.
type User struct {
	Task      string
	Candidate int
}

// maxRemembered is the most users whose slot a project remembers.
const maxRemembered = 4096

// A project is what the steps of one project share. Runs with no project have one too.
type project struct {
	dir      string
	cloneDir string
	clone    *git.Clone

	// These need Folder.mu.
	busy map[string]bool // by slot
	last map[User]string // the slot of its latest step
}

// A Slot is where one step at a time works on a project. Its paths are the same
// for every step, which keeps build caches valid.
type Slot struct {
	Dir     string     // lasts
	Scratch string     // is empty at the start of a step
	Shared  string     // lasts, and is the same for all of the project's slots
	Clone   *git.Clone // nil with no project

	folder  *Folder
	project *project
	name    string   // empty if it is temporary
	uses    []string // the items that it keeps from eviction; needs Folder.mu
}

func (f *Folder) project(p *messages.Project) (*project, error) {
	key, address := "none", ""
	if p != nil {
		var err error
		if address, err = git.Address(p.Repo); err != nil {
			return nil, err
		}
		key = digest(p.Name + "\x00" + address)
	}

	f.mu.Lock()
	defer f.mu.Unlock()
	if p != nil && f.clones[address] == nil {
		f.clones[address] = git.NewClone(f.cloneDir(address), f.env)
	}
	if f.projects[key] == nil {
		f.projects[key] = &project{
			dir: filepath.Join(f.dir, "projects", key), cloneDir: f.cloneDir(address), clone: f.clones[address],
			busy: map[string]bool{}, last: map[User]string{},
		}
	}
	return f.projects[key], nil
}

// Take returns the slot that the user last had, where its agent's session is,
// or else the pool's first free one, which is the likeliest to be warm.
func (f *Folder) Take(p *messages.Project, pool Pool, user User) (*Slot, error) {
	shared, err := f.project(p)
	if err != nil {
		return nil, err
	}
	f.mu.Lock()
	name := shared.reserve(pool, user)
	f.mu.Unlock()
	s := &Slot{
		Dir: filepath.Join(shared.dir, name), name: name,
		// Short, since the path of a socket in TMPDIR may have only about 100 bytes.
		Scratch: filepath.Join(f.dir, "tmp", filepath.Base(shared.dir)+"-"+name),
	}
	s.uses = []string{s.Dir}
	if _, err := f.enter(s, shared); err != nil {
		return nil, err
	}
	_ = s.mark(user.Task) // without the mark, its files stay until the slot's next use
	return s, nil
}

// Temporary returns a slot that has the project's clone, and of which nothing lasts.
func (f *Folder) Temporary(p *messages.Project) (*Slot, error) {
	shared, err := f.project(p)
	if err != nil {
		return nil, err
	}
	dir := filepath.Join(f.dir, "tmp", "step-"+rand.Text())
	return f.enter(&Slot{Dir: dir, Scratch: dir}, shared)
}

// reserve needs Folder.mu.
func (p *project) reserve(pool Pool, user User) (name string) {
	if pool == Runs {
		name = p.last[user]
	}
	for n := 0; name == "" || p.busy[name]; n++ {
		name = strconv.Itoa(n) + string(pool)
	}
	p.busy[name] = true
	if len(p.last) >= maxRemembered {
		clear(p.last)
	}
	if pool == Runs {
		p.last[user] = name
	}
	return name
}

func (f *Folder) enter(s *Slot, p *project) (*Slot, error) {
	s.folder, s.project, s.Shared, s.Clone = f, p, p.dir, p.clone
	s.uses = append(s.uses, p.cloneDir)
	f.use(s.uses)
	err := errors.Join(f.makeDir(s.Scratch), f.makeDir(s.Dir))
	if err == nil && p.clone != nil {
		err = f.makeDir(filepath.Dir(p.cloneDir))
	}
	if err != nil {
		s.leave(true)
		return nil, err
	}
	return s, nil
}

// makeDir makes a folder within f, in place of any file that is in its way.
func (f *Folder) makeDir(dir string) error {
	if os.MkdirAll(dir, 0o700) == nil {
		return nil
	}
	for name := dir; name != f.dir; name = filepath.Dir(name) {
		if info, err := os.Lstat(name); err == nil && info.Mode().IsRegular() {
			_ = os.Remove(name) // the second try says what is wrong
		}
	}
	return os.MkdirAll(dir, 0o700)
}

// Release frees the slot, unless its scratch cannot be emptied for the next step.
func (s *Slot) Release() error {
	err := git.Discard(s.Scratch)
	if s.leave(err == nil) {
		_, failed := s.folder.evict(s.project.cloneDir, 0)
		err = errors.Join(err, failed)
	}
	return err
}

// leave reports whether the clone is damaged.
func (s *Slot) leave(free bool) bool {
	f := s.folder
	f.mu.Lock()
	defer f.mu.Unlock()
	f.unuse(s.uses)
	if free {
		delete(s.project.busy, s.name)
	}
	return f.damaged[s.project.cloneDir]
}

// DiscardClone removes a damaged clone, which the next fetch makes again, and
// reports whether it is gone. Other steps' worktrees borrow from it, so if it
// has other users it goes when the last of them is released.
func (s *Slot) DiscardClone() bool {
	f := s.folder
	f.mu.Lock()
	f.damaged[s.project.cloneDir] = true
	f.mu.Unlock()
	gone, _ := f.evict(s.project.cloneDir, 1) // Release tries again, and says why it cannot
	return gone
}
