# A tag such as v0.2.0 gives a draft release with a binary and a wheel for each platform. Nothing goes to a package index.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    defaults:
      run:
        shell: bash
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install -y musl-tools

      - name: Build the binary and the wheel
        run: |
          rustup toolchain install stable --profile minimal --target "$TARGET" && rustup default stable
          pip install maturin
          cargo build --release --locked --target "$TARGET"
          # Python loads the wheel's module, so on Linux that links to glibc, in a version that most systems have.
          if [ "$RUNNER_OS" = Linux ]; then pip install ziglang && set -- --zig --compatibility manylinux2014; fi
          maturin build --release --out dist "$@"

      - name: Try it, and pack the binary
        run: |
          pip install dist/*.whl
          emberlens testdata/jobs/demo.zstd | grep data-skew
          name=emberlens-$TARGET
          mkdir "$name"
          cp LICENSE README.md "$name"
          if [ "$RUNNER_OS" = Windows ]; then
            cp "target/$TARGET/release/emberlens.exe" "$name" && 7z a "dist/$name.zip" "$name"
          else
            cp "target/$TARGET/release/emberlens" "$name" && tar czf "dist/$name.tar.gz" "$name"
          fi

      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: dist

  release:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sums=$(sha256sum -- *)
          echo "$sums" > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --verify-tag --generate-notes -- *
