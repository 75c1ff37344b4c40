package sandbox

import (
	"strings"
	"testing"
	"testing/fstest"
)

func TestEachHostIsToldItsOwnStep(t *testing.T) {
	const ubuntu = "proc/sys/kernel/apparmor_restrict_unprivileged_userns=1"
	for files, want := range map[string]string{
		"proc/sys/user/max_user_namespaces=0":         "user.max_user_namespaces=15000",
		"proc/sys/kernel/unprivileged_userns_clone=0": "kernel.unprivileged_userns_clone=1",
		ubuntu:                  `profile muster-local "/opt/muster"`,
		ubuntu + " .dockerenv=": "on the container's host",
		ubuntu + " .dockerenv= proc/self/attr/current=docker-default": "apparmor=unconfined",
		"run/.containerenv=":                          "seccomp=unconfined",
		"proc/self/cgroup=0::/system.slice/w.service": "ProtectKernelTunables",
		"": "Linux 5.12",
	} {
		host := fstest.MapFS{}
		for file := range strings.FieldsSeq(files) {
			name, text, _ := strings.Cut(file, "=")
			host[name] = &fstest.MapFile{Data: []byte(text + "\n")}
		}
		if got := remedy(host, "operation not permitted", "/opt/muster", "/data"); !strings.Contains(got, want) {
			t.Errorf("a host with %q is told to %s", files, got)
		}
	}
	if got := remedy(fstest.MapFS{".dockerenv": {}}, LayerFailure, "", "/data"); !strings.Contains(got, "from /data") {
		t.Errorf("a host whose disk takes no layer is told to %s", got)
	}
}
