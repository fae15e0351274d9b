name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  linux:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        node: [20, 22, 24]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: ${{ matrix.node }}
          cache: npm
      # `.ci/run` installs Gitea, Git LFS, Go and a Python with it.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      # Those of scripts/system-packages.mjs. The runner comes with Chromium, which Ubuntu has only as a snap.
      - name: Install the programs that the tests use
        run: |
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends git curl bubblewrap socat postgresql pgbouncer espeak-ng \
            python3 python3-pip build-essential cargo default-jdk-headless maven
      # Ubuntu keeps user namespaces from ordinary users, and the sandbox needs them.
      - name: Let the sandbox run
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run here
      - run: test/install/check git

  sdk:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 24
          cache: npm
      - run: node scripts/setup.mjs
      - run: npx vitest run src/sdk test/sdk

  image:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: docker compose --profile team config --quiet
      # No run is started, so the key is never used.
      - name: Build the image and wait until the server and the workers are healthy
        env:
          ANTHROPIC_API_KEY: unused
          LONGREIN_POSTGRES_PASSWORD: only-for-this-job
        run: |
          mkdir workspaces
          docker compose --profile team up --build --wait
      - if: failure()
        run: docker compose --profile team logs
