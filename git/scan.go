package git

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// A stamp differs after any write to a file, since no program can set the time
// of a change. A folder's holds only its mode: its listing tells the rest.
type stamp struct {
	Mode    uint32
	Size    int64
	Changed int64
	Inode   uint64
}

func stampOf(st *unix.Stat_t) stamp {
	s := stamp{Mode: uint32(st.Mode)} //nolint:unconvert // 16 bits on macOS
	if !s.is(unix.S_IFDIR) {
		s.Size, s.Changed, s.Inode = st.Size, st.Ctim.Nano(), st.Ino
	}
	return s
}

func lstamp(name string) (stamp, error) {
	var st unix.Stat_t
	if err := unix.Lstat(name, &st); err != nil {
		return stamp{}, &fs.PathError{Op: "lstat", Path: name, Err: err}
	}
	return stampOf(&st), nil
}

func (s stamp) is(kind uint32) bool { return s.Mode&unix.S_IFMT == kind }

// exists is false for the zero stamp, which stands for nothing at a path.
func (s stamp) exists() bool { return s.Mode != 0 }

// stamps describes a tree, by the relative path of each folder. Comparing whole
// folders costs a fraction of what a map of every file would.
type stamps map[string]listing

// A listing is what one folder holds, in the order of the names.
type listing struct {
	Names  []string
	Stamps []stamp
	// Read is the folder's own state before its names were read. It differs after
	// any name has come or gone, so until then they need not be read again.
	Read moment
}

// A moment tells one state of a file from any other.
type moment struct {
	Changed int64
	Inode   uint64
}

func (l listing) same(other listing) bool {
	return slices.Equal(l.Stamps, other.Stamps) && slices.Equal(l.Names, other.Names)
}

func (l listing) at(name string) stamp {
	if i, found := slices.BinarySearch(l.Names, name); found {
		return l.Stamps[i]
	}
	return stamp{}
}

func (s stamps) at(name string) stamp { return s[path.Dir(name)].at(path.Base(name)) }

// replace gives a path another stamp, if it is listed.
func (s stamps) replace(name string, with stamp) {
	l := s[path.Dir(name)]
	if i, found := slices.BinarySearch(l.Names, path.Base(name)); found {
		l.Stamps[i] = with
	}
}

// renew takes from a later scan the listings that hold the same, which spares the next one from reading them.
func (s stamps) renew(later stamps) {
	for dir, l := range s {
		if now, there := later[dir]; there && l.same(now) {
			s[dir] = now
		}
	}
}

// A difference is a path whose stamp is not what it was.
type difference struct {
	name    string
	was, is stamp
}

// since lists the differences from an earlier scan, in no order.
func (s stamps) since(earlier stamps) (differences []difference) {
	compare := func(dir string, old, now listing) {
		if old.same(now) {
			return
		}
		for i, name := range now.Names {
			if was := old.at(name); was != now.Stamps[i] {
				differences = append(differences, difference{path.Join(dir, name), was, now.Stamps[i]})
			}
		}
		for i, name := range old.Names {
			if old.Stamps[i].exists() && !now.at(name).exists() {
				differences = append(differences, difference{name: path.Join(dir, name), was: old.Stamps[i]})
			}
		}
	}
	for dir, now := range s {
		compare(dir, earlier[dir], now)
	}
	for dir, old := range earlier {
		if _, there := s[dir]; !there {
			compare(dir, old, listing{})
		}
	}
	return differences
}

// scan stamps all that is under root except its .git. It follows no link, and
// opens up the folders that their owner could not use. saved may be nil.
func scan(root string, saved stamps) (stamps, error) { return (&scanner{saved: saved}).scan(root) }

func (s *scanner) scan(root string) (stamps, error) {
	top, err := lstamp(root)
	if err != nil {
		return nil, err
	}
	if !top.is(unix.S_IFDIR) {
		return nil, &fs.PathError{Op: "scan", Path: root, Err: unix.ENOTDIR}
	}
	s.root, s.found = root, stamps{}
	s.group.SetLimit(runtime.GOMAXPROCS(0))
	s.group.Go(func() error { return s.walk(".", top) })
	return s.found, s.group.Wait()
}

type scanner struct {
	root  string
	saved stamps // of an inventory, since which the file system's clock has moved on
	live  bool   // a run is at work there, so nothing is opened up
	// replaced says that files have only been replaced since then, as git does it, so an unchanged folder holds what it held.
	replaced bool

	group errgroup.Group
	mu    sync.Mutex
	found stamps
}

func (s *scanner) walk(dir string, self stamp) error {
	l, err := s.readFolder(filepath.Join(s.root, dir), self, s.saved[dir])
	if dir != "." && (errors.Is(err, fs.ErrPermission) || errors.Is(err, fs.ErrNotExist)) {
		return nil // another user's, such as a container's database, or just removed: no reason to lose the rest
	}
	if err != nil {
		return err
	}
	if i, found := slices.BinarySearch(l.Names, ".git"); found && dir == "." {
		l.Names, l.Stamps = slices.Delete(l.Names, i, i+1), slices.Delete(l.Stamps, i, i+1)
	}
	s.mu.Lock()
	s.found[dir] = l
	s.mu.Unlock()
	for i, is := range l.Stamps {
		if !is.is(unix.S_IFDIR) {
			continue
		}
		walk := func() error { return s.walk(path.Join(dir, l.Names[i]), is) }
		if !s.group.TryGo(walk) {
			if err := walk(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *scanner) readFolder(dir string, self stamp, saved listing) (listing, error) {
	if !s.live && self.Mode&0o700 != 0o700 {
		if err := unix.Chmod(dir, self.Mode&0o7777|0o700); err != nil {
			return listing{}, &fs.PathError{Op: "chmod", Path: dir, Err: err}
		}
	}
	// os.Open would spend four more system calls on each folder.
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return listing{}, &fs.PathError{Op: "open", Path: dir, Err: err}
	}
	folder := os.NewFile(uintptr(fd), dir)
	defer folder.Close()
	var st unix.Stat_t
	if err := unix.Fstat(fd, &st); err != nil {
		return listing{}, &fs.PathError{Op: "stat", Path: dir, Err: err}
	}
	names, now := saved.Names, moment{st.Ctim.Nano(), st.Ino}
	if now == saved.Read && s.replaced {
		return saved, nil
	} else if now != saved.Read {
		if s.saved != nil && !s.live && !s.replaced {
			dropAttributes(fd)
		}
		if names, err = folder.Readdirnames(0); err != nil {
			return listing{}, err
		}
		slices.Sort(names)
	}
	l := listing{make([]string, 0, len(names)), make([]stamp, 0, len(names)), now}
	for _, name := range names {
		if err := unix.Fstatat(fd, name, &st, unix.AT_SYMLINK_NOFOLLOW); err == nil {
			l.Names, l.Stamps = append(l.Names, name), append(l.Stamps, stampOf(&st))
		} else if !errors.Is(err, unix.ENOENT) {
			return listing{}, &fs.PathError{Op: "lstat", Path: filepath.Join(dir, name), Err: err}
		}
	}
	return l, nil
}

// dropAttributes rids a folder of what a run can store on it beside its mode, such as a default ACL.
func dropAttributes(fd int) {
	if size, err := unix.Flistxattr(fd, nil); err == nil && size > 0 {
		list := make([]byte, size)
		size, _ = unix.Flistxattr(fd, list)
		for name := range strings.SplitSeq(string(list[:max(0, size)]), "\x00") {
			if strings.HasPrefix(name, "user.") || strings.HasPrefix(name, "system.posix_acl") {
				_ = unix.Fremovexattr(fd, name) // another user's folder keeps them
			}
		}
	}
}
