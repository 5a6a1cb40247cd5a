#!/usr/bin/env bash
# Sets the step output "binary" to the qcr-ci that matches the action's own source: the cached one,
# else the release that the action's tag names, else a fresh build. PATH and the job's Go stay as they are.
set -euo pipefail

fail() {
  echo "::error title=qcr-ci could not be installed::$1"
  exit 1
}

case $(uname -sm) in
  "Linux x86_64") platform=linux_amd64 ;;
  "Linux aarch64") platform=linux_arm64 ;;
  "Darwin x86_64") platform=darwin_amd64 ;;
  "Darwin arm64") platform=darwin_arm64 ;;
  *) fail "$(uname -sm) is not supported; use a Linux or macOS runner on amd64 or arm64" ;;
esac
sha256=(sha256sum)
command -v sha256sum > /dev/null || sha256=(shasum -a 256)

# Returns 1 if there is no release to be had. A release that fails its checksum ends the step.
download() {
  [[ $ACTION_REPOSITORY && $ACTION_REF =~ ^v[0-9]+\.[0-9]+\.[0-9]+ ]] || return 1
  local release=$GITHUB_SERVER_URL/$ACTION_REPOSITORY/releases/download/$ACTION_REF
  local archive=qcr-ci_${ACTION_REF#v}_$platform.tar.gz file
  for file in checksums.txt "$archive"; do
    curl --fail --silent --show-error --location --retry 2 --max-time 120 --output "$work/$file" "$release/$file" || return 1
  done
  grep -qxF "$(cd "$work" && "${sha256[@]}" "$archive")" "$work/checksums.txt" ||
    fail "$archive does not match the release's checksums.txt"
  tar -xzf "$work/$archive" -C "$work" qcr-ci || fail "$archive holds no qcr-ci"
}

build() {
  local go
  go=$(command -v go || compgen -G "$tools/go/*/*/bin/go" | sort -V | tail -n 1) ||
    fail "building from source needs Go 1.21 or later; add actions/setup-go, or use the action by a release tag"
  echo "Building qcr-ci from source."
  # An older Go fetches the toolchain that go.mod names into its module cache.
  GOTOOLCHAIN=auto GOWORK=off GOFLAGS=-mod=readonly GOOS=${platform%_*} GOARCH=${platform#*_} CGO_ENABLED=0 \
    "$go" build -trimpath -buildvcs=false -o "$work/qcr-ci" \
    -ldflags "-s -w -X main.version=source-${source_hash:0:12}" ./cmd/qcr-ci
}

cd "$GITHUB_ACTION_PATH"
source_hash=$(find go.mod go.sum cmd runner safety tools report -type f -exec "${sha256[@]}" {} + | LC_ALL=C sort | "${sha256[@]}")
tools=${RUNNER_TOOL_CACHE:-$RUNNER_TEMP}
cache=$tools/qcr-ci/${source_hash:0:32}
mkdir -p "$cache" 2> /dev/null || cache=$(mktemp -d "$RUNNER_TEMP/qcr-ci.XXXXXX")
binary=$cache/$platform/qcr-ci

if [[ ! -x $binary ]]; then
  # Jobs that share the cache see the binary whole or not at all.
  work=$(mktemp -d "$cache/work.XXXXXX")
  trap 'rm -rf "$work"' EXIT
  download || build
  mkdir -p "$cache/$platform"
  mv "$work/qcr-ci" "$binary"
fi
"$binary" version
echo "binary=$binary" >> "$GITHUB_OUTPUT"
