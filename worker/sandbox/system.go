package sandbox

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

var (
	// system is what every command reads.
	system = strings.Fields(`/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt
		/nix/store /gnu/store /snap /home/linuxbrew/.linuxbrew /run/current-system/sw
		/sys/devices/system /sys/fs/cgroup /sys/kernel/mm
		/var/lib/ca-certificates /var/lib/dpkg /var/lib/gems /var/cache/fontconfig
		/var/lib/texmf /var/lib/ghc /var/lib/aspell /var/lib/dictionaries-common /var/lib/ieee-data`)
	// devices leaves out /dev/pts, which holds the user's terminals.
	devices = strings.Fields(`/dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty`)
	// resolvers and nameServices answer for hosts and users. They would carry a
	// name out of a closed network, so only a command on the host's has them.
	resolvers    = strings.Fields(`/etc/resolv.conf /run/systemd/resolve /run/resolvconf /var/lib/sss/mc`)
	nameServices = strings.Fields(`/run/nscd/socket /var/lib/sss/pipes/nss`)
)

// A Host is what New needs to know of the worker's surroundings.
type Host struct {
	Home       string
	User       string   // the person's name, for a host whose /etc/passwd lacks it
	Dir        string   // where the worker was started
	Path       string   // the PATH
	Toolchains []string // further folders and files that programs need
	Hidden     []string // muster's own data and credentials
}

// New returns what every command on the host may reach: the system and the toolchains.
func New(k Kernel, h Host) Policy {
	if k.Mode == Off {
		return Policy{}
	}
	own := resolve(h.Hidden...)
	personal := personalParts(resolve(addOns...), append(parents(own), resolve(h.Dir)...))
	p := Policy{Kernel: k, own: own, user: currentUser(h.User), Hidden: slices.Concat(own, privateFiles("/etc"), personal)}
	if home, links, ok := trace(h.Home); ok {
		p.home, p.links = home, links
	}
	t := &tools{Policy: p, seen: map[string]bool{}}
	t.open(system...)
	t.open(h.Toolchains...)
	for _, dir := range t.follow(filepath.SplitList(h.Path)...) {
		t.pathEntry(dir)
	}
	t.toolchains, t.jdks = t.Read, t.javaDefaults(h.Toolchains, h.Path)
	return t.Policy
}

// Bare returns a policy that opens the system with nothing hidden. It is quick
// to make, and only for a command of muster's own.
func Bare(k Kernel) Policy { return Policy{Kernel: k, Read: system, user: currentUser("")} }

// privateFiles returns what the worker can read in dir and others cannot, such
// as the host's keys when it is root.
func privateFiles(dir string) (private []string) {
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if entry == nil || entry.Type() == fs.ModeSymlink {
			return nil
		}
		if isPrivate(path, entry) {
			if private = append(private, path); entry.IsDir() {
				return fs.SkipDir
			}
		}
		return nil
	})
	return private
}

// isPrivate is true of a socket too, which a read-only mount leaves usable.
func isPrivate(path string, entry fs.DirEntry) bool {
	info, err := entry.Info()
	if err != nil {
		return false
	}
	return entry.Type() == fs.ModeSocket || info.Mode()&0o004 == 0 && unix.Access(path, unix.R_OK) == nil
}
