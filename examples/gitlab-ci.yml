# Fixes a merge request whose tests fail, with a postgres service. The agent's job has no write token;
# the job that has one runs none of the merge request's code.
#
# CI/CD variables:
#   AGENT_IMAGE     your toolchain with qcr-ci added (see project.Dockerfile)
#   OPENAI_API_KEY  masked
#   PUSH_TOKEN      masked; a project access token with write_repository, scoped to the environment qcr-push
stages: [fix, push]

.qcr:
  image: $AGENT_IMAGE
  interruptible: true
  rules:
    # A fork's branch is not ours to push to, and a merge train's commit is on no branch.
    - if: >-
        $CI_PIPELINE_SOURCE == "merge_request_event" &&
        $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID &&
        $CI_MERGE_REQUEST_EVENT_TYPE != "merge_train"
  before_script:
    # A merged results pipeline starts on a merge commit, and a patch against that may not fit the branch.
    - git checkout --quiet --detach "${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-HEAD}"

fix:
  extends: .qcr
  stage: fix
  timeout: 30m
  services:
    - name: postgres:17
      alias: db
  variables:
    POSTGRES_HOST_AUTH_METHOD: trust
    DATABASE_URL: postgres://postgres@db/postgres
    QCR_MODEL: gpt-6.2-sol
    QCR_SAFETY_CLASSIFIER_MODEL: gpt-6-luna
  script:
    - |
      if git log -1 --format=%B | grep -qx 'Fixed-by: qcr-ci'; then
        echo "The last commit is already a fix; not trying again."
      elif ! npm ci --ignore-scripts || ! npm test; then
        # The service is another host, which only --network open reaches.
        qcr-ci --print "Fix the failing tests with the smallest change that is right." \
          --verify "npm test" --network open
      fi
  artifacts:
    when: always
    paths: [qcr-out]
    reports:
      junit: qcr-out/junit.xml

push:
  extends: .qcr
  stage: push
  needs: [fix]
  environment:
    name: qcr-push
    action: access
  script:
    # This push starts a new pipeline. The lease refuses it if the branch has since moved or been deleted.
    - |
      if [ -s qcr-out/changes.patch ]; then
        branch="refs/heads/$CI_MERGE_REQUEST_SOURCE_BRANCH_NAME" base=$(git rev-parse HEAD)
        git apply --index qcr-out/changes.patch
        if ! git diff --cached --quiet -- .gitlab-ci.yml .gitlab; then
          echo "The patch changes the CI definition; review it and apply it by hand."
          exit 1
        fi
        git -c user.name=qcr-ci -c user.email=qcr-ci@example.invalid \
          commit -m 'Fix the failing tests' -m 'Fixed-by: qcr-ci'
        git push --force-with-lease="$branch:$base" \
          "$CI_SERVER_PROTOCOL://qcr-ci:$PUSH_TOKEN@$CI_SERVER_FQDN/$CI_PROJECT_PATH.git" "HEAD:$branch"
      fi
