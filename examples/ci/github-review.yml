# Save as .github/workflows/review.yml, with review.schema.json at .ci/review.schema.json.
# It needs the secret ANTHROPIC_API_KEY, and the variable LONGREIN_PACKAGE: Longrein's git URL, or the address of its tarball.
name: Review

on: pull_request

permissions:
  contents: read

jobs:
  review:
    # A fork's pull request is given no secrets.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-24.04
    timeout-minutes: 25
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version: 22
          package-manager-cache: false
      - name: Install Longrein
        env:
          LONGREIN_PACKAGE: ${{ vars.LONGREIN_PACKAGE }}
        run: |
          npm install --prefix "$RUNNER_TEMP/longrein" "${LONGREIN_PACKAGE:?}"
          echo "$RUNNER_TEMP/longrein/node_modules/.bin" >> "$GITHUB_PATH"
      - name: Review the change
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          BASE: ${{ github.event.pull_request.base.sha }}
        run: >
          longrein run --quiet --plan --output-schema .ci/review.schema.json
          --max-turns 60 --max-budget-usd 2 --timeout 15m
          "Review the change that git diff $BASE...HEAD shows, for bugs and security faults. Read the code around it."
          > review.json
      - name: Pass or fail by the verdict
        run: |
          node -e 'const review = require("./review.json"); console.log(review); process.exitCode = review.verdict === "pass" ? 0 : 1'
