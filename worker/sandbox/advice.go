package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"strings"
)

// LayerFailure starts the error of a command whose home's layer cannot be mounted.
const LayerFailure = "mount a layer"

// Forbidden explains why a command could not start in namespaces, with the
// one step that allows them on this host. dir is the worker's folder.
func Forbidden(cause error, dir string) error {
	if runtime.GOOS != "linux" {
		return errors.New("runs cannot be sandboxed on " + runtime.GOOS +
			": run the worker on Linux, or pass --sandbox off to give agents all of your access")
	}
	program, _ := os.Executable()
	return fmt.Errorf("runs cannot get namespaces of their own here (%w).\nTo allow them, %s\n"+
		"Or pass --sandbox files to confine only their files, and leave the network open",
		cause, remedy(os.DirFS("/"), cause.Error(), program, dir))
}

// remedy completes a sentence with the step that a host needs.
func remedy(host fs.FS, cause, program, dir string) string {
	read := func(name string) string {
		text, _ := fs.ReadFile(host, name)
		return strings.TrimSpace(string(text))
	}
	has := func(name string) bool {
		_, err := fs.Stat(host, name)
		return err == nil
	}
	container := has(".dockerenv") || has("run/.containerenv") || has("var/run/secrets/kubernetes.io")
	profile := read("proc/self/attr/current")
	unconfined := profile == "" || profile == "unconfined"
	switch {
	case read("proc/sys/user/max_user_namespaces") == "0":
		return sysctl("user.max_user_namespaces=15000")
	case read("proc/sys/kernel/unprivileged_userns_clone") == "0":
		return sysctl("kernel.unprivileged_userns_clone=1")
	case read("proc/sys/kernel/apparmor_restrict_unprivileged_userns") == "1" && unconfined:
		where := "run:"
		if container {
			where = "run this on the container's host:"
		}
		return fmt.Sprintf("%s\n  echo 'abi <abi/4.0>, profile muster-local %q flags=(unconfined) { userns, }' | "+
			"sudo tee /etc/apparmor.d/muster-local | sudo apparmor_parser -r", where, program)
	case strings.Contains(cause, LayerFailure):
		return fmt.Sprintf("move the worker's data from %s to ext4, XFS, Btrfs or tmpfs with --data; "+
			"in a container, to a volume.", dir)
	case container:
		return "start the container with:\n  --security-opt seccomp=unconfined " +
			"--security-opt systempaths=unconfined --security-opt apparmor=unconfined"
	case strings.HasSuffix(read("proc/self/cgroup"), ".service"):
		return "take RestrictNamespaces, SystemCallFilter, ProtectKernelTunables, ProtectKernelLogs and " +
			"ProtectHostname out of this systemd unit, as in the one that muster ships."
	}
	return "use Linux 5.12 or later, outside any chroot or sandbox that forbids user namespaces."
}

func sysctl(setting string) string {
	return fmt.Sprintf("run:\n  echo %s | sudo tee /etc/sysctl.d/60-muster.conf | sudo sysctl -p -", setting)
}
