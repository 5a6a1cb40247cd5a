name: setup-go
description: Stands in for actions/setup-go.
runs:
  using: composite
  steps:
    - { shell: bash, run: go version }
