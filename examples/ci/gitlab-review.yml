# Add to .gitlab-ci.yml, with review.schema.json at .ci/review.schema.json.
# It needs the masked variable ANTHROPIC_API_KEY, and LONGREIN_PACKAGE: Longrein's git URL, or the address of its tarball.
review:
  image: node:22
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  timeout: 25m
  before_script:
    - npm install --prefix /opt/longrein "${LONGREIN_PACKAGE:?}"
    - export PATH="/opt/longrein/node_modules/.bin:$PATH"
  script:
    - >
      longrein run --quiet --plan --output-schema .ci/review.schema.json
      --max-turns 60 --max-budget-usd 2 --timeout 15m
      "Review the change that git diff $CI_MERGE_REQUEST_DIFF_BASE_SHA...HEAD shows, for bugs and security faults. Read the code around it."
      > review.json
    - |
      node -e 'const review = require("./review.json"); console.log(review); process.exitCode = review.verdict === "pass" ? 0 : 1'
  artifacts:
    when: always
    paths: [review.json]
