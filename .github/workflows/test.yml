name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install stable --profile minimal
      - run: cargo test --locked --features classic
      - run: cargo run --locked --example quick_start

  lint:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: cargo fmt --check
      - run: cargo clippy --locked --workspace --all-targets --all-features -- -D warnings
      - run: cargo doc --locked --no-deps
        env:
          RUSTDOCFLAGS: -D warnings
      - run: rustup toolchain install 1.88 --profile minimal
      - run: cargo +1.88 check --locked -p mmprof --features classic,parquet
      - run: rustup target add i686-unknown-linux-gnu s390x-unknown-linux-gnu
      - run: >-
          cargo check --locked --manifest-path analyzeme/Cargo.toml --no-default-features
          --target i686-unknown-linux-gnu --target s390x-unknown-linux-gnu
