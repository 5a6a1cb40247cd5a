#!/usr/bin/env bash
# act.sh EVENT WORKFLOW [FLAG...] runs a workflow under act on this host, with no Docker and no network.
# The action is this checkout, and GitHub's own actions are the stand-ins in ./actions.
set -euo pipefail
flags=(--local-repository "OWNER/qcr-ci@main=$SOURCE")
for action in checkout@v7 setup-go@v7 upload-artifact@v7 download-artifact@v8; do
  flags+=(--local-repository "actions/$action=$DATA/actions/${action%@*}")
done
mkdir -p artifacts
ACT_DISABLE_VERSION_CHECK=1 exec act "$1" --workflows "$2" --directory checkout --eventpath "$WORK/event.json" \
  --platform ubuntu-latest=-self-hosted --container-daemon-socket - --no-cache-server --no-skip-checkout \
  --artifact-server-addr 127.0.0.1 --cache-server-addr 127.0.0.1 --env GITHUB_REPOSITORY=acme/sum \
  --secret GITHUB_TOKEN=token-of-the-job --secret OPENAI_API_KEY=key-of-the-test-8f3a "${flags[@]}" "${@:3}" 2>&1
