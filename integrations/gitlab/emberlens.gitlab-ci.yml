# Include this file and extend the job:
#
#   spark-efficiency:
#     extends: .emberlens-check
#     needs: [spark-tests]   # keeps spark-events/ as an artifact
#     variables:
#       EMBERLENS_GIT: https://example.com/your/emberlens.git
#       EMBERLENS_BASELINE: spark-baseline.json
#
# With an image that already has emberlens on its PATH, nothing is built.
.emberlens-check:
  image: rust:1
  variables:
    EMBERLENS_LOGS: spark-events
    EMBERLENS_BASELINE: ""
    # Further flags, separated by spaces, such as --max-wasted 40%
    EMBERLENS_ARGS: ""
  cache:
    key: emberlens
    paths: [.emberlens/]
    when: always
  before_script:
    - |
      if ! command -v emberlens; then
        export PATH="$PATH:$CI_PROJECT_DIR/.emberlens/bin"
        cargo install --locked --git "${EMBERLENS_GIT:?set it to the repository of emberlens}" --root .emberlens emberlens
      fi
  script:
    - |
      # shellcheck disable=SC2086 # the flags are meant to be split
      emberlens check "$EMBERLENS_LOGS" ${EMBERLENS_BASELINE:+--baseline "$EMBERLENS_BASELINE"} $EMBERLENS_ARGS \
        --also emberlens.md --also emberlens.xml
  # To let an inconclusive gate through with a warning, add `allow_failure: {exit_codes: 3}` to your job.
  artifacts:
    when: always
    paths: [emberlens.md]
    reports:
      junit: emberlens.xml
