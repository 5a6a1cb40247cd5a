name: upload-artifact
description: Stands in for actions/upload-artifact.
inputs:
  name: { description: The artifact. }
  path: { description: A folder. }
runs:
  using: composite
  steps:
    - shell: bash
      env: { NAME: "${{ inputs.name }}", FOLDER: "${{ inputs.path }}" }
      run: mkdir -p "$WORK/artifacts/$NAME" && cp "$FOLDER"/* "$WORK/artifacts/$NAME"
