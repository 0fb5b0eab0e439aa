# Each week, opens a pull request that updates the lock. Copy it to .github/workflows/.
name: Update the lock

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions: {}

jobs:
  update:
    if: github.ref == 'refs/heads/main'
    runs-on: ubuntu-24.04
    permissions: { contents: write, pull-requests: write }
    steps:
      # No token is left in the checkout, since a step that is being locked could send it out.
      - uses: actions/checkout@08c6903cd8c0fde910a37f88322edcfb5dd907a8 # v5.0.0
        with: { persist-credentials: false }
      - name: Install the tools
        run: ci/setup >> "$GITHUB_ENV"
      - name: Allow user namespaces, which build steps run in
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Update the lock
        run: imgbuild lock Dockerfile --update --format markdown > "$RUNNER_TEMP/changes.md"
      - name: Open a pull request if it changed
        run: |
          git add --all -- 'Dockerfile.lock*'
          if git diff --cached --quiet; then exit 0; fi
          git switch --create "update-lock-$GITHUB_RUN_ID"
          git -c user.name=lock-update -c user.email=lock-update@example.com commit -m "Update the lock"
          gh auth setup-git
          git push origin HEAD
          gh pr create --head "update-lock-$GITHUB_RUN_ID" --title "Update the lock" \
            --body-file "$RUNNER_TEMP/changes.md"
        env:
          GH_TOKEN: ${{ github.token }}
