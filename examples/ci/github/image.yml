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
  IMGBUILD_URL: ${{ vars.IMGBUILD_URL }}
  IMGBUILD_SHA256: ${{ vars.IMGBUILD_SHA256 }}
  COSIGN_URL: ${{ vars.COSIGN_URL }}
  COSIGN_SHA256: ${{ vars.COSIGN_SHA256 }}

jobs:
  check:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-24.04
    permissions: { contents: read, packages: read }
    steps:
      - uses: actions/checkout@v4
        with: { persist-credentials: false }
      - name: Install the tools and log in
        run: ci/setup >> "$GITHUB_ENV"
        env:
          REGISTRY_USER: ${{ github.actor }}
          REGISTRY_PASSWORD: ${{ github.token }}
      - name: Allow user namespaces, which build steps run in
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Check the lock against the mirrors, and build from main's cache
        run: |
          imgbuild lock Dockerfile --verify
          imgbuild build . -t sandbox --locked \
            --cache-from "$REPOSITORY/cache" --cache-key ci/cache.pub

  build:
    if: github.event_name == 'push'
    runs-on: ubuntu-24.04
    environment: build # holds CACHE_KEY, and admits only main
    permissions: { contents: read, packages: write, id-token: write }
    outputs:
      image: ${{ steps.build.outputs.image }}
    steps:
      - uses: actions/checkout@v4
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

  # In a workflow of its own, so that it signs under another identity than the build.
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
      - uses: actions/checkout@v4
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
