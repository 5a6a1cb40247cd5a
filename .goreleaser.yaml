# The action's install.sh depends on the names of the archives and of the checksum file.
version: 2
project_name: qcr-ci
builds:
  - main: ./cmd/qcr-ci
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
archives:
  - formats: [tar.gz]
    name_template: "qcr-ci_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    files: [README.md, CHANGELOG.md, docs, "examples/*.*"]
checksum:
  name_template: checksums.txt
  algorithm: sha256
changelog:
  disable: true
