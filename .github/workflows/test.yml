name: Test

on:
  pull_request:
  push:
    branches: [main]

permissions: {}

concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    runs-on: ubuntu-24.04
    # A cold run must take under 60. The rest is room, since a run that is cut short saves no cache.
    timeout-minutes: 90
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
      # Builds the tools that conda-forge lacks, when the cache lacks them too.
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          cache: false
      - uses: actions/cache@v5
        with:
          path: ~/.cache/agent-stack
          key: toolchain-${{ runner.os }}-${{ runner.arch }}-${{ hashFiles('stackctl/toolchain/*.py', 'tests/support/*.py', 'requirements.txt') }}
          restore-keys: toolchain-${{ runner.os }}-${{ runner.arch }}-
      - run: .ci/run
