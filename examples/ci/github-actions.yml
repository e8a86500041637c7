# Fails a pull request whose Kafka settings make a metric worse. Copy it to .github/workflows/.
#
# It expects your settings in the plan file kafka/plan.yaml, with a fixed rate beside max so that both
# runs get the same load (rate: [max, 5k]), and a copy of ackbench's source in tools/ackbench.
# Both runs use one runner, since two runners differ by more than most changes do.
name: kafka-performance

on:
  pull_request:
    paths: [kafka/plan.yaml]

permissions:
  contents: read

jobs:
  compare:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 2
          submodules: true
      - uses: actions/setup-go@v7
        with:
          go-version-file: tools/ackbench/go.mod
          cache-dependency-path: tools/ackbench/go.sum
      - uses: actions/setup-java@v6
        with:
          distribution: temurin
          java-version: 25
      - name: Install ackbench
        run: go install -C tools/ackbench ./cmd/ackbench
      - name: Measure before and after
        run: |
          git show HEAD^1:kafka/plan.yaml > kafka/before.yaml
          ackbench run --plan kafka/before.yaml --repeat 6 --out results/before
          ackbench run --plan kafka/plan.yaml --repeat 6 --out results/after
      - name: Fail if a figure is worse
        shell: bash # with pipefail
        # A summary cannot show local images. They are in the artifact.
        run: ackbench compare results/before results/after --fail-on worse --format md --out results/comparison | grep -v '^!\[' >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: ackbench-results
          path: results
