# Runs one task on many repositories, keeps a patch for each, and adds up the runs.
# Replace OWNER, the list and the model. FLEET_READ_TOKEN can read those repositories and nothing more.
name: Fleet
on: workflow_dispatch
permissions:
  contents: read

jobs:
  run:
    strategy:
      fail-fast: false
      max-parallel: 8 # what the model's rate limit bears
      matrix:
        repository: [api, billing, web]
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          repository: OWNER/${{ matrix.repository }}
          token: ${{ secrets.FLEET_READ_TOKEN }}
          persist-credentials: false

      - uses: OWNER/qcr-ci@main
        with:
          prompt: Replace the deprecated calls that the linter reports, keeping the behaviour.
          verify: make test
          model: gpt-6.2-sol
          api-key: ${{ secrets.OPENAI_API_KEY }}
          timeout: 20m
          max-tokens: 2000000

      - uses: actions/upload-artifact@v7
        if: always()
        with:
          name: qcr-${{ matrix.repository }}
          path: qcr-out
          overwrite: true

  totals:
    needs: run
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          repository: OWNER/qcr-ci
          persist-credentials: false
      - uses: actions/setup-go@v7
        with:
          go-version-file: go.mod
      - uses: actions/download-artifact@v8
        with:
          pattern: qcr-*
          path: ${{ runner.temp }}/runs
      # Indented lines are a code block, which no text can close.
      - shell: bash
        run: go run ./cmd/qcr-ci report "$RUNNER_TEMP/runs" | sed 's/^/    /' >> "$GITHUB_STEP_SUMMARY"
