# Tests one image and signs the result. image.yml calls it. Copy it to .github/workflows/.
name: Evaluate

on:
  workflow_call:
    inputs:
      image: { type: string, required: true }

env:
  IMAGE: ${{ inputs.image }}
  REPOSITORY: ghcr.io/example/sandbox
  IMGBUILD_URL: ${{ vars.IMGBUILD_URL }}
  IMGBUILD_SHA256: ${{ vars.IMGBUILD_SHA256 }}
  COSIGN_URL: ${{ vars.COSIGN_URL }}
  COSIGN_SHA256: ${{ vars.COSIGN_SHA256 }}

jobs:
  evaluate:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with: { persist-credentials: false }
      - name: Install the tools and log in
        run: ci/setup >> "$GITHUB_ENV"
        env:
          REGISTRY_USER: ${{ github.actor }}
          REGISTRY_PASSWORD: ${{ github.token }}
      # A suite that was interrupted can leave a passing report, so its exit status counts too.
      - name: Run the tests, and sign the result
        run: |
          touch report.xml
          ci/run-tests "$IMAGE" report.xml || result=failed
          imgbuild attest "$IMAGE" --key keyless --evaluation report.xml --harness tests@1 \
            ${result:+--result failed}
