version: 2
project_name: muster

builds:
  - main: ./cmd/muster
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: [-s -w] # Go takes the version from the tag
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    files: [LICENSE, README*, docs/*.md]

nfpms:
  - formats: [deb]
    description: Runs coding agents on a fleet of machines, and checks their changes
    maintainer: The muster maintainers
    license: MIT
    section: devel
    dependencies: [git, ca-certificates]
    contents:
      - {src: deploy/systemd/*.service, dst: /usr/lib/systemd/system/}
      - {src: deploy/systemd/sysusers.conf, dst: /usr/lib/sysusers.d/muster.conf}
      - {src: deploy/apparmor/muster, dst: /usr/share/muster/apparmor}
      - {src: docs/*.md, dst: /usr/share/doc/muster/}
      - {src: LICENSE, dst: /usr/share/doc/muster/copyright}
      - {dst: /etc/muster, type: dir}
    scripts:
      postinstall: deploy/systemd/postinstall.sh
      preremove: deploy/systemd/preremove.sh
