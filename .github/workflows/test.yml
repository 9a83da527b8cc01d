name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    name: Linux, with software drivers
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile default && rustup default 1.95
      # The MPI tests make a network namespace, which Ubuntu otherwise keeps from ordinary users.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run

  others:
    name: ${{ matrix.system }}, on the CPU
    strategy:
      fail-fast: false
      matrix:
        system: [windows-2025, macos-15, ubuntu-24.04-arm]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 90
    defaults:
      run:
        shell: bash
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile default && rustup default 1.95
      - run: cargo check --workspace --exclude gpu-mpi --all-features --all-targets
      - run: cargo test --all-features --lib -p gpu-sys -p gpu-mem -p gpu-interop -p gpu-kernel -p gpu-sched
      - run: cargo test --release -p gpu-sched --test checksums --test host
