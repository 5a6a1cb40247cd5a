name: checkout
description: Stands in for actions/checkout.
inputs:
  repository: { description: Only OWNER/qcr-ci differs from the project. }
  ref: { description: The commit., default: refs/pull/1/merge }
  fetch-depth: { description: Commits to fetch., default: "1" }
runs:
  using: composite
  steps:
    - shell: bash
      env: { REPOSITORY: "${{ inputs.repository }}", REF: "${{ inputs.ref }}", DEPTH: "${{ inputs.fetch-depth }}" }
      run: |
        if [[ $REPOSITORY == OWNER/qcr-ci ]]; then exec cp -R "$SOURCE"/* .; fi
        git init -q
        git remote add origin "file://$WORK/origin.git"
        git fetch -q --depth "$DEPTH" origin "$REF"
        git checkout -q FETCH_HEAD
