# Shows cuwhy's findings on pull requests, through GitHub's code scanning. It needs no GPU and no CUDA toolkit.
# Copy it to .github/workflows, and set the three values under `env`.
name: cuwhy

on:
  push:
    branches: [main]
  pull_request:

permissions:
  actions: read # the upload reads the workflow's run, which a private repository must allow
  contents: read
  security-events: write

env:
  CUWHY_REPOSITORY: PUT-THE-GIT-URL-OF-CUWHY-HERE # best with @COMMIT at its end
  KERNELS: src # a file, or a folder of them
  ARCH: sm_90

jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5

      - name: Install the libraries that cuwhy is built with
        run: |
          sudo apt-get update
          sudo apt-get install -y libelf-dev zlib1g-dev libzstd-dev liblz4-dev libiberty-dev libjansson-dev libxxhash-dev libzip-dev libdw-dev

      - name: Install cuwhy and nvcc
        run: |
          python3 -m venv "$RUNNER_TEMP/cuwhy"
          "$RUNNER_TEMP/cuwhy/bin/pip" install "cuwhy[cuda] @ git+$CUWHY_REPOSITORY"
          echo "$RUNNER_TEMP/cuwhy/bin" >> "$GITHUB_PATH"

      - name: Check the kernels
        run: cuwhy check "$KERNELS" --arch "$ARCH" --fail-on warning --format sarif -o cuwhy.sarif

      - name: Upload the findings, even if they failed the check
        if: ${{ !cancelled() && hashFiles('cuwhy.sarif') != '' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: cuwhy.sarif
          category: cuwhy
