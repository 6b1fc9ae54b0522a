# Builds the Python package for users who have no Rust compiler. Each wheel uses the stable ABI, and
# so serves every CPython from 3.11 on. Nothing is published: the files are the run's artifacts.
name: Wheels

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --locked --out dist --manifest-path crates/kde-python/Cargo.toml
          manylinux: "2014"
          rust-toolchain: stable
      - name: Install the wheel, and run the manual's examples on it
        shell: bash
        run: |
          python -m pip install --requirement xtask/python-requirements.txt dist/*.whl
          python -m pytest crates/kde-python/tests/test_manual.py
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.runner }}
          path: dist
