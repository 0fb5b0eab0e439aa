# Checks merge requests. On main, builds, signs and pushes the image, tests it, and runs the gate.
# On a schedule, opens a merge request that updates the lock.
# Copy it to .gitlab-ci.yml. docs/guides/ci.md lists what to set up first.

variables:
  REPOSITORY: $CI_REGISTRY_IMAGE
  REGISTRY_USER: $CI_REGISTRY_USER
  REGISTRY_PASSWORD: $CI_REGISTRY_PASSWORD

default:
  image: debian:12-slim # pin it by digest, since it handles the keys
  before_script:
    - apt-get update && apt-get install -y --no-install-recommends ca-certificates curl git
    - settings=$(ci/setup)
    - export $settings

check:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - >-
      git diff --quiet "$CI_MERGE_REQUEST_DIFF_BASE_SHA" -- 'Dockerfile.lock*' ||
      imgbuild lock Dockerfile --verify
    - imgbuild build . -t sandbox --locked --cache-from "$REPOSITORY/cache" --cache-key ci/cache.pub

build:
  rules: &on-main
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  environment: { name: build, action: prepare } # the scope of CACHE_KEY
  id_tokens:
    SIGSTORE_ID_TOKEN: { aud: sigstore }
  script:
    - >-
      built=$(imgbuild build . -t sandbox --locked --key keyless --push "$REPOSITORY:$CI_COMMIT_SHA"
      --cache-from "$REPOSITORY/cache" --cache-to "$REPOSITORY/cache"
      --cache-signing-key env:CACHE_KEY)
    # Keep the locked inputs, which mirrors will delete.
    - imgbuild vendor Dockerfile --locked -o "docker://$REPOSITORY/inputs"
    - echo "IMAGE=$REPOSITORY@${built#*@}" > image.env
  artifacts:
    reports: { dotenv: image.env }

# This job runs the image's code, so it gets no signing key.
test:
  rules: *on-main
  needs: [build]
  script:
    - mkdir results
    - touch results/report.xml
    # An interrupted suite can leave a passing report, so its exit status counts too.
    - ci/run-tests "$IMAGE" results/report.xml || touch results/failed
  artifacts:
    paths: [results]

attest:
  rules: *on-main
  needs: [build, test]
  environment: { name: evaluation, action: verify } # the scope of EVAL_KEY
  script:
    - if [ -e results/failed ]; then set -- --result failed; else set --; fi
    - imgbuild attest "$IMAGE" --key env:EVAL_KEY --evaluation results/report.xml --harness tests@1 "$@"

gate:
  rules: *on-main
  needs: [build, attest]
  script:
    - imgbuild verify "$IMAGE" --policy ci/policy.toml
    # Deploy $IMAGE here.

update-lock:
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  environment: { name: lock-update, action: prepare } # the scope of PUSH_TOKEN
  script:
    # No token is left in the checkout, since a step that is being locked could send it out.
    - git remote remove origin
    - changes=$(imgbuild lock Dockerfile --update --format markdown)
    - git add --all -- 'Dockerfile.lock*'
    - if git diff --cached --quiet; then exit 0; fi
    - git -c user.name=lock-update -c user.email=lock-update@example.com commit -m "Update the lock" -m "$changes"
    - >-
      git push -o merge_request.create -o merge_request.remove_source_branch
      "https://lock-update:$PUSH_TOKEN@$CI_SERVER_HOST/$CI_PROJECT_PATH.git"
      "HEAD:refs/heads/update-lock-$CI_PIPELINE_ID"
