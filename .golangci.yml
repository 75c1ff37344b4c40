version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - thelper
    - unconvert
    - unparam
    - usetesting
  exclusions:
    presets:
      - std-error-handling
    rules:
      - {linters: [unparam], path: lead/web/, text: is always nil} # its handlers share a signature
  settings:
    misspell:
      ignore-rules: [cancelled, cancelling]
    thelper:
      test: {begin: false}
    depguard:
      rules:
        messages:
          list-mode: lax
          files: ["${base-path}/messages/**"]
          allow: [github.com/muster/muster/messages]
          deny:
            - {pkg: github.com/muster/muster, desc: messages imports nothing else of ours}
        git:
          list-mode: lax
          files: ["${base-path}/git/**"]
          allow: [github.com/muster/muster/git]
          deny:
            - {pkg: github.com/muster/muster, desc: git imports nothing else of ours}
            - {pkg: github.com/nats-io, desc: git knows nothing of NATS}
        policy:
          list-mode: lax
          files: ["${base-path}/policy/**", "!$test"]
          allow: [github.com/muster/muster/policy, github.com/muster/muster/messages$, github.com/muster/muster/messages/todo]
          deny:
            - {pkg: github.com/muster/muster, desc: policy imports only messages}
        pure:
          list-mode: lax
          files: ["${base-path}/policy/**", "${base-path}/lead/state/**", "!$test"]
          deny:
            - {pkg: os, desc: no I/O here}
            - {pkg: net, desc: no I/O here}
            - {pkg: github.com/nats-io, desc: no I/O here}
        lead:
          list-mode: lax
          files: ["${base-path}/lead/**"]
          allow:
            - github.com/muster/muster/lead
            - github.com/muster/muster/messages
            - github.com/muster/muster/policy
          deny:
            - {pkg: github.com/muster/muster, desc: lead imports only messages and policy}
        worker:
          list-mode: lax
          files: ["${base-path}/worker/**"]
          allow:
            - github.com/muster/muster/worker
            - github.com/muster/muster/messages
            - github.com/muster/muster/git
          deny:
            - {pkg: github.com/muster/muster, desc: worker imports only messages and git}

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
