# Reviews a pull request without changing anything, and fails on a serious finding.
# Replace OWNER and the model.
name: Review
on: pull_request
permissions:
  contents: read

jobs:
  review:
    # Forks and Dependabot get no secrets.
    if: github.event.pull_request.head.repo.full_name == github.repository && github.actor != 'dependabot[bot]'
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 2 # the merge commit, and the base branch as its first parent
          persist-credentials: false

      - run: git diff HEAD^ HEAD > "$RUNNER_TEMP/change.diff"

      - uses: OWNER/qcr-ci@main
        id: review
        with:
          prompt: Review the change in the context for bugs. Read the code around it, and report only what you are sure of.
          context: ${{ runner.temp }}/change.diff
          read-only: true
          model: gpt-6.2-sol
          api-key: ${{ secrets.OPENAI_API_KEY }}
          timeout: 10m
          json-schema: |
            { "type": "object", "required": ["findings"], "additionalProperties": false,
              "properties": { "findings": { "type": "array", "items": {
                "type": "object", "required": ["file", "line", "severity", "message"],
                "properties": {
                  "file": { "type": "string" },
                  "line": { "type": "integer" },
                  "severity": { "enum": ["minor", "serious"] },
                  "message": { "type": "string" } } } } } }

      # The findings are in the step summary. They are the model's text, so they travel by env.
      - name: Fail on a serious finding
        env:
          REVIEW: ${{ steps.review.outputs.result }}
        run: jq -e 'all(.findings[]; .severity != "serious")' <<< "$REVIEW"
