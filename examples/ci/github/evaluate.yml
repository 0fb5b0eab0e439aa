# Tests one image and signs the result. image.yml calls it. Copy it to .github/workflows/.
name: Evaluate

on:
  workflow_call:
    inputs:
      image: { type: string, required: true }

permissions: {}

env:
  IMAGE: ${{ inputs.image }}
  REPOSITORY: ghcr.io/example/sandbox

jobs:
  # This job runs the image's code, so it can neither sign nor push.
  test:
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
      # An interrupted suite can leave a passing report, so its exit status counts too.
      - name: Run the tests
        run: |
          mkdir results
          touch results/report.xml
          ci/run-tests "$IMAGE" results/report.xml || touch results/failed
      - uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        with: { name: results, path: results, overwrite: true }

  attest:
    needs: test
    runs-on: ubuntu-24.04
    permissions: { contents: read, packages: write, id-token: write }
    steps:
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with: { persist-credentials: false }
      - name: Install the tools and log in
        run: ci/setup >> "$GITHUB_ENV"
        env:
          REGISTRY_USER: ${{ github.actor }}
          REGISTRY_PASSWORD: ${{ github.token }}
      - uses: actions/download-artifact@d3f86a106a0bac45b974a628896c90dbdf5c8093 # v4.3.0
        with: { name: results, path: results }
      - name: Sign the result as this workflow
        run: |
          if [ -e results/failed ]; then set -- --result failed; fi
          imgbuild attest "$IMAGE" --key keyless --evaluation results/report.xml --harness tests@1 "$@"
