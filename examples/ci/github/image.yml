# Checks pull requests. On main, builds, signs and pushes the image, tests it, and runs the gate.
# Copy it to .github/workflows/. docs/guides/ci.md lists what to set up first.
name: Image

on:
  pull_request:
  push:
    branches: [main]

permissions: {}

env:
  REPOSITORY: ghcr.io/example/sandbox

jobs:
  check:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-24.04
    permissions: { contents: read, packages: read }
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with: { persist-credentials: false, fetch-depth: 2 }
      - name: Install the tools and log in
        run: ci/setup >> "$GITHUB_ENV"
        env:
          REGISTRY_USER: ${{ github.actor }}
          REGISTRY_PASSWORD: ${{ github.token }}
      - name: Allow user namespaces, which build steps run in
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: If the lock changed, check it against the mirrors
        run: git diff --quiet HEAD^ -- 'Dockerfile.lock*' || imgbuild lock Dockerfile --verify
      - name: Build from main's cache
        run: |
          imgbuild build . -t sandbox --locked \
            --cache-from "$REPOSITORY/cache" --cache-key ci/cache.pub

  build:
    if: github.event_name == 'push'
    runs-on: ubuntu-24.04
    environment: build # holds CACHE_KEY; restrict it to main
    permissions: { contents: read, packages: write, id-token: write }
    outputs:
      image: ${{ steps.build.outputs.image }}
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with: { persist-credentials: false }
      - name: Install the tools and log in
        run: ci/setup >> "$GITHUB_ENV"
        env:
          REGISTRY_USER: ${{ github.actor }}
          REGISTRY_PASSWORD: ${{ github.token }}
      - name: Allow user namespaces, which build steps run in
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Build, sign as this workflow, and push
        id: build
        run: |
          built=$(imgbuild build . -t sandbox --locked --key keyless --push "$REPOSITORY:$GITHUB_SHA" \
            --cache-from "$REPOSITORY/cache" --cache-to "$REPOSITORY/cache" \
            --cache-signing-key env:CACHE_KEY)
          echo "image=$REPOSITORY@${built#*@}" >> "$GITHUB_OUTPUT"
        env:
          CACHE_KEY: ${{ secrets.CACHE_KEY }}
      - name: Keep the locked inputs, which mirrors will delete
        run: imgbuild vendor Dockerfile --locked -o "docker://$REPOSITORY/inputs"

  # In a workflow of its own, so that it signs under a different identity from the build.
  evaluate:
    needs: build
    permissions: { contents: read, packages: write, id-token: write }
    uses: ./.github/workflows/evaluate.yml
    with:
      image: ${{ needs.build.outputs.image }}

  gate:
    needs: [build, evaluate]
    runs-on: ubuntu-24.04
    permissions: { contents: read, packages: read }
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with: { persist-credentials: false }
      - name: Install the tools and log in
        run: ci/setup >> "$GITHUB_ENV"
        env:
          REGISTRY_USER: ${{ github.actor }}
          REGISTRY_PASSWORD: ${{ github.token }}
      - name: Verify. Deploy $IMAGE after this
        run: imgbuild verify "$IMAGE" --policy ci/policy.toml
        env:
          IMAGE: ${{ needs.build.outputs.image }}
