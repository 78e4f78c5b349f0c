---
name: Test

"on":
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  make:
    name: make ${{ matrix.target }}
    runs-on: ubuntu-24.04
    container: debian:12  # The real node is made of its packages.
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        target: [test, test-long, compat]
    steps:
      - run: apt-get update && apt-get install --yes bzip2 ca-certificates curl git make procps python3-venv
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0  # tests/e2e/released runs the released commit.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      # As an ordinary user, since some tests need a file that cannot be written.
      - run: |
          install "$(command -v micromamba)" /usr/local/bin/
          useradd --create-home tester && chown --recursive tester .
          su tester --command 'make ${{ matrix.target }}'
      # `make test` has built the site and checked its links.
      - if: matrix.target == 'test'
        uses: actions/upload-artifact@v4
        with:
          name: site
          path: build/site

  sanity:
    name: Full sanity, ansible-core ${{ matrix.core }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        core: ["2.16", "2.19", "2.21"]
    steps:
      - uses: actions/checkout@v4
        with:
          path: ansible_collections/nodeready/aws
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install "ansible-core==${{ matrix.core }}.*"
      # tests/ does not ship, and holds Go templates and code for Python 3.11 and newer.
      - run: ansible-test sanity --docker --color --exclude tests/
        working-directory: ansible_collections/nodeready/aws
