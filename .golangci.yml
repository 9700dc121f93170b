version: "2"

run:
  build-tags: [e2e, bench, soak, servers, contracts]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - exhaustive
    - gocritic
    - intrange
    - misspell
    - nilerr
    - nolintlint
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        pure:
          list-mode: lax
          files:
            - "**/internal/lifecycle/**"
            - "**/internal/workload/**"
            - "**/internal/backup/*.go"
            - "**/internal/engine/*/plan/**"
            - "**/internal/engine/redis/slots/**"
          deny:
            - {pkg: sigs.k8s.io/controller-runtime, desc: pure packages import no client}
            - {pkg: k8s.io/client-go, desc: pure packages import no client}
            - {pkg: github.com/redis/go-redis, desc: pure packages import no client}
            - {pkg: github.com/go-zookeeper, desc: pure packages import no client}
            - {pkg: net/http, desc: pure packages import no client}
        agent:
          list-mode: lax
          files:
            - "**/cmd/drover-agent/**"
            - "**/internal/agent/**"
            - "**/internal/backup/**"
            - "**/internal/engine/*/member/**"
            - "**/internal/engine/gluster/{archive,brick,hosts,mounter,share}/**"
            - "**/examples/memcached/{member,server}/**"
          deny:
            - {pkg: k8s.io, desc: the agent knows nothing of Kubernetes}
            - {pkg: sigs.k8s.io, desc: the agent knows nothing of Kubernetes}
            - {pkg: drover.dev/drover/api, desc: the agent knows nothing of Kubernetes}
        judges:
          list-mode: lax
          files:
            - "**/test/harness/**"
          deny:
            - {pkg: drover.dev/drover/internal, desc: the judges share no code with the operator}
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
