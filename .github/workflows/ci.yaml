name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

env:
  CGO_ENABLED: "0"

jobs:
  checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with: {go-version-file: go.mod}
      - uses: mamba-org/setup-micromamba@v2
      - run: sudo apt-get update -qq
      - run: make lint generated vet unit

  # Scenarios that need the lab's faults report themselves as skipped here.
  kind:
    name: ${{ matrix.name }} on kind
    runs-on: ubuntu-24.04
    timeout-minutes: 150
    strategy:
      fail-fast: false
      matrix:
        include:
          - {name: Core, run: "^TestCore"}
          - {name: Redis and Valkey, run: "^Test(Upgrade|Redis|Sentinel|Scale|Users|Password|Operations|Plugin|Plan)"}
          - {name: ZooKeeper, run: "^TestZooKeeper"}
          - {name: Elasticsearch and OpenSearch, run: "^Test(Core)?Search"}
    env:
      DROVER_DEADLINE: 5m
      SCENARIOS: ${{ matrix.run }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with: {go-version-file: go.mod}
      - uses: mamba-org/setup-micromamba@v2
      - run: hack/on-kind "$SCENARIOS"
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: failures-${{ strategy.job-index }}
          path: dist/failures
