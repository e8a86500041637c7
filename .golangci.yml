version: "2"

linters:
  default: standard
  enable: [copyloopvar, depguard, durationcheck, errorlint, nolintlint, revive, unconvert, unparam, wastedassign]

  exclusions:
    presets: [std-error-handling] # errors from Close, Flush and printing

  settings:
    revive:
      rules:
        - name: context-as-argument
          arguments: [{ allowTypesBefore: "*testing.T,*testing.B,testing.TB" }]
        - name: dot-imports
        - name: error-naming
        - name: error-return
        - name: errorf
        - name: indent-error-flow
        - name: package-comments
        - name: range
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-naming

    # Imports run one way, except in tests; docs/architecture.md gives the layers.
    depguard:
      rules:
        measuring:
          files: ["${config-path}/bench/**", "${config-path}/workloads/**", "!$test"]
          deny:
            - { pkg: ackbench/cmd, desc: nothing imports a command }
            - { pkg: ackbench/report, desc: measuring and reporting meet only in the saved files }
        below-the-runner:
          files: ["${config-path}/bench/*/**", "${config-path}/workloads/**", "!$test"]
          deny:
            - { pkg: ackbench/bench$, desc: the parts of a run do not import the runner }
        below-the-cluster:
          files: ["${config-path}/bench/{fault,schedule,capacity}/**", "${config-path}/workloads/**", "!$test"]
          deny:
            - { pkg: ackbench/bench/cluster$, desc: that package is in a higher layer }
            - { pkg: ackbench/bench/shard, desc: that package is in a higher layer }
            - { pkg: ackbench/bench/check, desc: that package is in a higher layer }
            - { pkg: ackbench/bench/experiments, desc: that package is in a higher layer }
        pure-scheduling:
          files: ["${config-path}/bench/{schedule,capacity}/**", "!$test"]
          list-mode: lax
          allow: [ackbench/bench/capacity, ackbench/bench/config, ackbench/bench/diagnostics, ackbench/bench/estimate, ackbench/bench/plan, ackbench/bench/result]
          deny:
            - { pkg: ackbench/, desc: scheduling is pure }
        clients:
          files: ["${config-path}/bench/kafka/**", "!$test"]
          list-mode: lax
          allow: [ackbench/bench/audit, ackbench/bench/config, ackbench/bench/kafka$, ackbench/bench/plan, ackbench/bench/result, ackbench/bench/wait]
          deny:
            - { pkg: ackbench/, desc: the clients know nothing of workloads or runs }
        accounting:
          files: ["${config-path}/bench/{metrics,audit,plan,diagnostics,estimate,result}/**", "!$test"]
          list-mode: lax
          allow: [ackbench/bench/audit, ackbench/bench/config, ackbench/bench/result]
          deny:
            - { pkg: ackbench/, desc: this package cannot reach Kafka }
        standalone:
          files: ["${config-path}/bench/{config,wait}/**", "${config-path}/bench/cluster/local/**", "!$test"]
          deny:
            - { pkg: ackbench/, desc: this package imports nothing of ours }
        analysis:
          files: ["${config-path}/report/{analysis,compare,export}/**", "!$test"]
          deny:
            - { pkg: ackbench/report/internal/chart, desc: figures do not depend on their rendering }
            - { pkg: ackbench/report/internal/doc, desc: figures do not depend on their rendering }
            - { pkg: ackbench/report/internal/plot, desc: figures do not depend on their rendering }
            - { pkg: ackbench/report/internal/section, desc: figures do not depend on their rendering }
            - { pkg: ackbench/report/internal/table, desc: figures do not depend on their rendering }
        report:
          files: ["${config-path}/report/**", "!$test"]
          list-mode: lax
          allow: [ackbench/bench/config, ackbench/bench/diagnostics, ackbench/bench/estimate, ackbench/bench/result, ackbench/report, net/url]
          deny:
            - { pkg: ackbench/, desc: reports know only the result format }
            - { pkg: github.com/segmentio/kafka-go, desc: reports cannot reach Kafka }
            - { pkg: github.com/twmb/franz-go, desc: reports cannot reach Kafka }
            - { pkg: net, desc: reports cannot reach the network }

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

run:
  allow-serial-runners: true
