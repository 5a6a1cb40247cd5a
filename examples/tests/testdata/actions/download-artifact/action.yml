name: download-artifact
description: Stands in for actions/download-artifact.
inputs:
  name: { description: "One artifact; without it, all of them." }
  path: { description: Where to put it. }
runs:
  using: composite
  steps:
    - shell: bash
      env: { NAME: "${{ inputs.name }}", FOLDER: "${{ inputs.path }}" }
      run: |
        cp -R "$WORK/artifacts/$NAME" "$FOLDER"
        # A test's chance to change something between two jobs.
        [[ -z $BETWEEN_JOBS ]] || bash "$WORK/$BETWEEN_JOBS" "$FOLDER"
