# Fixes a pull request whose tests fail. The agent's job cannot write to the repository; the job
# that can runs none of the pull request's code. Replace OWNER, the model and the test command.
name: Fix failing tests
on: pull_request
permissions: {}
concurrency:
  group: qcr-fix-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  fix:
    # Forks and Dependabot get no secrets, and a fork's branch is not ours to push to.
    if: github.event.pull_request.head.repo.full_name == github.repository && github.actor != 'dependabot[bot]'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
    outputs:
      changed: ${{ steps.agent.outputs.changed }}
    steps:
      - uses: actions/checkout@v7
        with:
          # The default is a merge commit, and a patch against that may not fit the branch.
          ref: ${{ github.event.pull_request.head.sha }}
          persist-credentials: false

      - name: See whether a fix is needed
        id: tests
        run: |
          if git log -1 --format=%B | grep -qx 'Fixed-by: qcr-ci'; then
            echo "The last commit is already a fix; not trying again."
          elif ! npm ci --ignore-scripts || ! npm test; then
            echo failing=true >> "$GITHUB_OUTPUT"
          fi

      - uses: OWNER/qcr-ci@main
        id: agent
        if: steps.tests.outputs.failing
        with:
          prompt: Fix the failing tests with the smallest change that is right.
          verify: npm test
          model: gpt-6.2-sol
          classifier-model: gpt-6-luna
          api-key: ${{ secrets.OPENAI_API_KEY }}
          timeout: 20m

      - uses: actions/upload-artifact@v7
        if: always() && steps.agent.outputs.audit_log
        with:
          name: qcr-out
          path: qcr-out
          overwrite: true

  push:
    needs: fix
    if: needs.fix.outputs.changed == 'true'
    runs-on: ubuntu-latest
    permissions:
      contents: write
      actions: write
    env:
      BRANCH: ${{ github.event.pull_request.head.ref }}
      BASE: ${{ github.event.pull_request.head.sha }}
    steps:
      - uses: actions/checkout@v7
        with:
          ref: ${{ env.BASE }}

      - uses: actions/download-artifact@v8
        with:
          name: qcr-out
          path: ${{ runner.temp }}/qcr-out

      # The lease refuses the push if the branch has since moved, been rewound or been deleted.
      - name: Apply the patch and push
        run: |
          git apply --index "$RUNNER_TEMP/qcr-out/changes.patch"
          if ! git diff --cached --quiet -- .github; then
            echo "::error::The patch changes .github; review it and apply it by hand."
            exit 1
          fi
          git -c user.name=qcr-ci -c user.email=qcr-ci@example.invalid \
            commit -m 'Fix the failing tests' -m 'Fixed-by: qcr-ci'
          git push --force-with-lease="refs/heads/$BRANCH:$BASE" origin "HEAD:refs/heads/$BRANCH"

      # A push with the job's token starts no workflow. ci.yml needs a workflow_dispatch trigger.
      - name: Run CI on the fix
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh workflow run ci.yml --ref "$BRANCH"
