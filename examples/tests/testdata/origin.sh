#!/usr/bin/env bash
# Makes origin.git, whose branch "feature" fails its tests and is behind main; "checkout", a clone on the
# merge of the two, as a platform leaves it; and event.json, the pull request's event.
set -euo pipefail
export GIT_{AUTHOR,COMMITTER}_NAME=test GIT_{AUTHOR,COMMITTER}_EMAIL=test@example.invalid
rm -rf origin.git checkout
git init -q --bare -b main origin.git
git init -q -b main checkout
cd checkout
cp "$DATA"/project/* .
git add . && git commit -qm Start
git switch -qc feature && echo feature > feature.txt && git add . && git commit -qm Feature -m "${1:-}"
git switch -q main && echo main > main.txt && git add . && git commit -qm Main
git switch -q --detach && git merge -q --no-edit feature
git remote add origin "$WORK/origin.git"
git push -q origin main feature HEAD:refs/pull/1/merge
cat > ../event.json << JSON
{"pull_request": {"number": 1, "head": {"ref": "feature", "sha": "$(git rev-parse feature)", "repo": {"full_name": "acme/sum"}}}}
JSON
