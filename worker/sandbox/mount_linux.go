package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// stage is where a machine's parts are put together, in the supervisor's own
// copy of the host's mounts. Every host has this folder, and no machine borrows from it.
const stage = "/dev/pts"

const (
	noSetuid = unix.MOUNT_ATTR_NOSUID
	inert    = noSetuid | unix.MOUNT_ATTR_NODEV
	readOnly = noSetuid | unix.MOUNT_ATTR_RDONLY
)

// A part is a mount that is made, and not yet in its place.
type part struct {
	Mount
	fd     int
	folder bool
}

// mount makes the planned machine the calling process's root. The parts are
// made while the host's files can be seen, and put in place only once they
// cannot, so that no link that a run has left can lead to them.
func (p Plan) mount() error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("make the mounts private: %w", err)
	}
	if err := unix.Mount("tmpfs", stage, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=755"); err != nil {
		return fmt.Errorf("mount a tmpfs: %w", err)
	}
	parts, err := p.makeParts()
	if err != nil {
		return err
	}
	if err := changeRoot(); err != nil {
		return err
	}
	for _, part := range parts {
		if err := part.place(); err != nil && !part.Optional {
			return fmt.Errorf("mount %s: %w", part.Target, err)
		}
	}
	for _, part := range parts {
		if part.Kind == Empty { // it may have needed folders for other mounts
			err = errors.Join(err, setAttributes(part.fd, readOnly, 0))
		}
		if part.Kind != Link {
			_ = unix.Close(part.fd)
		}
	}
	if p.Root {
		err = errors.Join(err, protectKernel())
	}
	return errors.Join(err, unix.MountSetattr(unix.AT_FDCWD, "/", 0, &unix.MountAttr{Attr_set: readOnly}))
}

func (p Plan) makeParts() (parts []part, err error) {
	if err := os.Symlink("/proc/absent", stage+"/absent"); err != nil {
		return nil, err
	}
	inLayer := map[string]bool{}
	for i, m := range p.Mounts {
		next, scratch := part{Mount: m}, stage+"/"+strconv.Itoa(i)
		switch m.Kind {
		case Link:
		case Absent:
			next.fd, err = clone(stage+"/absent", readOnly, unix.AT_SYMLINK_NOFOLLOW)
		case ReadOnly:
			next.fd, err = clone(m.Source, readOnly, 0)
		case Writable:
			next.fd, err = clone(m.Source, noSetuid, 0)
		case Text:
			if err = os.WriteFile(scratch, []byte(m.Source), 0o644); err == nil {
				next.fd, err = clone(scratch, readOnly, 0)
			}
		case Empty:
			next.fd, err = create("tmpfs", inert, "mode=755")
		case Memory:
			next.fd, err = create("tmpfs", inert, "mode=1777")
		case Processes:
			next.fd, err = create("proc", inert|unix.MOUNT_ATTR_NOEXEC)
		case Terminals:
			next.fd, err = create("devpts", noSetuid|unix.MOUNT_ATTR_NOEXEC, "ptmxmode=0666", "mode=0620")
		case Layered:
			next.fd, err = p.overlay(m, scratch, inLayer)
		}
		if err != nil {
			return nil, fmt.Errorf("prepare %s: %w", m.Target, err)
		}
		if inLayer[m.Target] {
			continue
		}
		var st unix.Stat_t
		next.folder = m.Kind != Link && unix.Fstat(next.fd, &st) == nil && st.Mode&unix.S_IFMT == unix.S_IFDIR
		parts = append(parts, next)
	}
	return parts, nil
}

// overlay mounts a layer. The links and texts within it, and the places for the
// mounts there, go in one more at the bottom: in its own they would count as
// what the command wrote. Those that need no mount then are added to inLayer.
func (p Plan) overlay(m Mount, bottom string, inLayer map[string]bool) (int, error) {
	toolchain := slices.Contains(m.Lower, m.Target)
	lower := m.Lower
	if !toolchain {
		if err := p.layOut(m.Target, bottom, inLayer); err != nil {
			return 0, err
		}
		lower = append(slices.Clip(lower), bottom)
	}
	// The kernel marks the work folder of a volatile mount, and refuses to use it again.
	work := filepath.Join(filepath.Dir(m.Source), WorkPart, filepath.Base(m.Source))
	if err := errors.Join(os.RemoveAll(work), os.MkdirAll(work, 0o700), os.MkdirAll(m.Source, 0o700)); err != nil {
		return 0, err
	}
	// These names are short, and have no comma or colon.
	var names []string
	for _, dir := range append([]string{m.Source, work}, lower...) {
		fd, err := unix.Open(dir, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		if err != nil {
			return 0, &fs.PathError{Op: "open", Path: dir, Err: err}
		}
		defer func() { _ = unix.Close(fd) }()
		names = append(names, strconv.Itoa(fd))
	}
	if err := unix.Chdir("/proc/self/fd"); err != nil {
		return 0, err
	}
	// Unless it is volatile, the end of each command waits for the whole disk to be synced.
	fd, err := create("overlay", inert, "upperdir="+names[0], "workdir="+names[1], "lowerdir="+strings.Join(names[2:], ":"),
		"userxattr", "volatile", "index=off", "xino=off")
	for _, made := range []string{"work", "work/incompat", "work/incompat/volatile"} {
		_ = os.Chmod(filepath.Join(work, made), 0o700) // so that its owner can remove it
	}
	switch {
	case err != nil && toolchain: // it has mounts within it, or its file system takes no layer
		return clone(m.Target, readOnly, 0)
	case err != nil:
		return 0, fmt.Errorf("%s: %w", LayerFailure, err)
	}
	return fd, nil
}

func (p Plan) layOut(top, bottom string, inLayer map[string]bool) error {
	err := os.Mkdir(bottom, 0o755)
	var mounted []string
	for _, m := range p.Mounts {
		if m.Target == top || !within(m.Target, top) || within(m.Target, mounted...) {
			continue
		}
		path := bottom + m.Target[len(top):]
		err = cmp.Or(err, os.MkdirAll(filepath.Dir(path), 0o755))
		switch m.Kind {
		case Link:
			err, inLayer[m.Target] = cmp.Or(err, os.Symlink(m.Source, path)), true
		case Text:
			err, inLayer[m.Target] = cmp.Or(err, os.WriteFile(path, []byte(m.Source), 0o644)), true
		default:
			err = cmp.Or(err, makePlace(path, m.Kind != ReadOnly && m.Kind != Writable || isFolder(m.Source)))
		}
		mounted = append(mounted, m.Target)
	}
	return err
}

func changeRoot() error {
	const root = stage + "/root"
	err := cmp.Or(os.Mkdir(root, 0o755), unix.Mount("tmpfs", root, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=755"))
	if err == nil {
		err = unix.Chdir(root)
	}
	if err == nil {
		err = unix.PivotRoot(".", ".") // which leaves the host's on top
	}
	if err == nil {
		err = unix.Unmount(".", unix.MNT_DETACH)
	}
	if err != nil {
		return fmt.Errorf("change the root: %w", err)
	}
	return unix.Chdir("/")
}

func (p part) place() error {
	attach := func() error {
		if p.Kind == Link {
			return os.Symlink(p.Source, p.Target)
		}
		const flags = unix.MOVE_MOUNT_F_EMPTY_PATH | unix.MOVE_MOUNT_T_SYMLINKS
		return unix.MoveMount(p.fd, "", unix.AT_FDCWD, p.Target, flags)
	}
	err := attach()
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(filepath.Dir(p.Target), 0o755); err == nil && p.Kind != Link {
			err = makePlace(p.Target, p.folder)
		}
		if err == nil {
			err = attach()
		}
	}
	if p.Kind == Link && errors.Is(err, fs.ErrExist) {
		return nil
	}
	return err
}

func makePlace(path string, folder bool) error {
	if folder {
		return os.Mkdir(path, 0o755)
	}
	return unix.Mknod(path, unix.S_IFREG|0o644, 0)
}

// protectKernel makes all of /proc but the processes read-only. The kernel lets
// the host's root write its settings, and change its files' modes, with no
// capability. These mounts also stop a command from mounting a /proc of its own.
func protectKernel() error {
	entries, err := os.ReadDir("/proc")
	for _, entry := range entries {
		if name := entry.Name(); err == nil && entry.Type() != fs.ModeSymlink && (name[0] < '0' || name[0] > '9') {
			var fd int
			if fd, err = clone("/proc/"+name, readOnly, 0); err == nil {
				err = unix.MoveMount(fd, "", unix.AT_FDCWD, "/proc/"+name, unix.MOVE_MOUNT_F_EMPTY_PATH)
				_ = unix.Close(fd)
			}
		}
	}
	return err
}

// clone returns a detached copy of the mounts at a path.
func clone(path string, attributes uint64, flags uint) (int, error) {
	fd, err := unix.OpenTree(unix.AT_FDCWD, path, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE|flags)
	if err != nil {
		return 0, &fs.PathError{Op: "open_tree", Path: path, Err: err}
	}
	return fd, setAttributes(fd, attributes, unix.AT_RECURSIVE)
}

func setAttributes(fd int, attributes uint64, flags uint) error {
	err := unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH|flags, &unix.MountAttr{Attr_set: attributes})
	return os.NewSyscallError("mount_setattr", err)
}

// create returns a new file system as a detached mount.
func create(kind string, attributes int, options ...string) (fd int, err error) {
	context, err := unix.Fsopen(kind, unix.FSOPEN_CLOEXEC)
	if err != nil {
		return 0, fmt.Errorf("mount %s: %w", kind, err)
	}
	defer func() { _ = unix.Close(context) }()
	for _, option := range append(options, "source="+kind) {
		if name, value, ok := strings.Cut(option, "="); ok {
			err = cmp.Or(err, unix.FsconfigSetString(context, name, value))
		} else {
			err = cmp.Or(err, unix.FsconfigSetFlag(context, name))
		}
	}
	if err == nil {
		err = unix.FsconfigCreate(context)
	}
	if err == nil {
		fd, err = unix.Fsmount(context, unix.FSMOUNT_CLOEXEC, attributes)
	}
	if err != nil {
		return 0, fmt.Errorf("mount %s: %w", kind, err)
	}
	return fd, nil
}
