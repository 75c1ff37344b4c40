package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Kind is a way to put something at a path of a machine.
type Kind uint8

// Of two mounts at one path, the one of the later kind counts.
const (
	Link      Kind = iota // a symbolic link to Source
	Empty                 // a folder that cannot be written
	Absent                // over a file: opening it fails with "not found"
	ReadOnly              // the host's Source
	Text                  // a file that holds Source
	Memory                // an empty folder in memory
	Writable              // the host's Source
	Layered               // Lower, newest first, under Source, which takes the writes
	Processes             // /proc
	Terminals             // /dev/pts
)

// A Mount is one path of a machine.
type Mount struct {
	Kind   Kind
	Target string
	Source string
	Lower  []string
	// Optional is set if the command may start without it. What an earlier run
	// of the task left in its home must not stop the next.
	Optional bool
}

// A Plan is a machine, in the form in which the supervisor builds it.
type Plan struct {
	Kernel
	Mounts      []Mount // a folder's comes before those within it
	HostNetwork bool
	Ports       []int
	Root        bool // the worker is the host's root, who owns the kernel's files
	// LowestPort is the first that a command may listen on. It is the worker's own, since
	// one project's tests take port 80, and another's expect to be refused it.
	LowestPort string
}

const lowestPortSetting = "/proc/sys/net/ipv4/ip_unprivileged_port_start"

// fixed is what every machine has of its own.
var fixed = []Mount{
	{Kind: Processes, Target: "/proc"}, {Kind: Terminals, Target: "/dev/pts"},
	{Kind: Memory, Target: "/dev/shm"}, {Kind: Memory, Target: Tmp}, {Kind: Memory, Target: "/var/tmp"},
	{Kind: Link, Target: "/dev/ptmx", Source: "pts/ptmx"}, {Kind: Link, Target: "/dev/fd", Source: "/proc/self/fd"},
	{Kind: Link, Target: "/dev/stdin", Source: "fd/0"}, {Kind: Link, Target: "/dev/stdout", Source: "fd/1"},
	{Kind: Link, Target: "/dev/stderr", Source: "fd/2"}, {Kind: Link, Target: "/var/run", Source: "/run"},
	{Kind: Link, Target: "/run/lock", Source: "/var/tmp"}, {Kind: Link, Target: "/var/lock", Source: "/var/tmp"},
}

// Plan looks at the host's files, and returns the machine that p describes.
func (p Policy) Plan() Plan {
	m, home := p.Machine, p.Home()
	mounts := slices.Concat(fixed, p.opened(), []Mount{p.layered(home, HomePart)})
	for inside, host := range m.Folders {
		mounts = append(mounts, Mount{Kind: Writable, Target: inside, Source: host})
	}
	for inside, host := range m.Borrowed {
		if isFolder(host) {
			mounts = append(mounts, Mount{Kind: ReadOnly, Target: inside, Source: host})
		}
	}
	for path, text := range m.Files {
		if !p.opens(path) {
			mounts = append(mounts, Mount{Kind: Text, Target: path, Source: text})
		}
	}
	for path, text := range p.etc() {
		for _, path := range resolve(path) {
			mounts = append(mounts, Mount{Kind: Text, Target: path, Source: text})
		}
	}
	for path, text := range p.jdks {
		if len(m.Java) > 0 {
			mounts = append(mounts, Mount{Kind: Text, Target: path, Source: text + "\n" + strings.Join(m.Java, "\n") + "\n"})
		}
	}
	slices.SortFunc(mounts, func(a, b Mount) int {
		return cmp.Or(strings.Compare(a.Target, b.Target), cmp.Compare(b.Kind, a.Kind))
	})
	mounts = slices.CompactFunc(mounts, func(a, b Mount) bool { return a.Target == b.Target })
	for i, mount := range mounts {
		_, jdk := p.jdks[mount.Target] // which may have been removed since
		mounts[i].Optional = jdk || mount.Target != home && within(mount.Target, home)
	}
	plan := Plan{Kernel: p.Kernel, Mounts: mounts, HostNetwork: m.HostNetwork, Ports: m.Ports, LowestPort: "0"}
	if plan.Root = os.Geteuid() == 0; !plan.Root {
		plan.LowestPort = hostFile(lowestPortSetting)
	}
	return plan
}

// opened returns the mounts of the host's paths that p opens, the links that
// lead to them, and covers for what is hidden in them.
func (p Policy) opened() (mounts []Mount) {
	links := slices.Clone(p.links)
	follow := func(paths ...string) (real []string) {
		for _, path := range paths {
			path, way, ok := trace(path)
			if !ok || within(path, "/proc", "/dev/pts", "/dev/ptmx") || path == "/dev" || path == "/dev/shm" {
				continue
			}
			real, links = append(real, path), append(links, way...)
		}
		return real
	}
	read := slices.Concat(p.Read, p.Sockets, devices)
	if p.Machine.HostNetwork {
		read = slices.Concat(read, resolvers, nameServices)
	}
	real := Policy{Read: follow(splitRoot(read)...), Write: follow(splitRoot(p.Write)...), Hidden: p.Hidden}
	writable := Policy{Write: real.Write, Hidden: p.Hidden}
	// A path needs no mount if the folder above shows it already. Of the host's
	// /tmp and the person's home, nothing shows through the machine's own.
	shows := func(above Policy, path string) bool {
		above.Hidden = slices.Concat(above.Hidden, []string{Tmp, p.Home()})
		return above.opens(filepath.Dir(path))
	}
	for _, path := range real.Write {
		if !shows(writable, path) || slices.Contains(p.Hidden, path) {
			mounts = append(mounts, Mount{Kind: Writable, Target: path, Source: path})
		}
	}
	for _, path := range real.Read {
		if path != Tmp && (!shows(real, path) || slices.Contains(p.Hidden, path)) {
			mounts = append(mounts, p.readable(path))
		}
	}
	for _, link := range links {
		if !shows(real, link.Target) {
			mounts = append(mounts, link)
		}
	}
	for _, path := range p.Hidden {
		if !shows(real, path) {
			continue
		}
		if info, err := os.Lstat(path); err == nil && info.IsDir() {
			mounts = append(mounts, Mount{Kind: Empty, Target: path})
		} else if err == nil {
			mounts = append(mounts, Mount{Kind: Absent, Target: path})
		}
	}
	return mounts
}

// splitRoot puts the top folders in place of "/", which is the machine's own.
func splitRoot(paths []string) []string {
	if !slices.Contains(paths, "/") {
		return paths
	}
	tops, _ := filepath.Glob("/*") // the pattern is valid
	return slices.DeleteFunc(slices.Concat(paths, tops), func(path string) bool { return path == "/" || path == Tmp })
}

// readable returns the mount of a path that a command may read. A toolchain in
// the person's home expects to write there too, so it gets a layer.
func (p Policy) readable(path string) Mount {
	inHome, ok := strings.CutPrefix(path, p.home+"/")
	if !ok || p.home == "" || p.Machine.Layer == "" || !slices.Contains(p.toolchains, path) || !isFolder(path) {
		return Mount{Kind: ReadOnly, Target: path, Source: path}
	}
	mount := p.layered(path, partName(inHome))
	mount.Lower = append(mount.Lower, path)
	return mount
}

func (p Policy) layered(target, part string) Mount {
	if p.Machine.Layer == "" {
		return Mount{Kind: Memory, Target: target}
	}
	mount := Mount{Kind: Layered, Target: target, Source: filepath.Join(p.Machine.Layer, part)}
	for _, layer := range p.Machine.Below {
		if exists(layer, part) {
			mount.Lower = append(mount.Lower, filepath.Join(layer, part))
		}
	}
	return mount
}
