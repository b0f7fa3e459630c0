name: emberlens check
description: Fails the job if a Spark application breaks a budget or has regressed from its baseline.

inputs:
  logs:
    description: An event log, or a folder of them
    required: true
  baseline:
    description: A baseline file, logs or reports. Budgets and baselines may also stand in emberlens.toml
    default: ""
  args:
    description: Further flags, separated by spaces, such as --max-wasted 40%
    default: ""
  fail-on-inconclusive:
    description: Whether an incomplete log, or an application without a baseline, fails the job
    default: "true"

outputs:
  verdict:
    description: pass, fail or inconclusive
    value: ${{ steps.check.outputs.verdict }}
  markdown:
    description: The path of the result as Markdown
    value: ${{ steps.check.outputs.markdown }}
  junit:
    description: The path of the result as JUnit XML
    value: ${{ steps.check.outputs.junit }}

runs:
  using: composite
  steps:
    - id: find
      name: Look for emberlens on the PATH
      shell: bash
      run: |
        if ! command -v emberlens; then
          cd "$GITHUB_ACTION_PATH/../.." || exit
          sources=$(find Cargo.toml Cargo.lock src -type f -exec cksum {} + | sort | cksum | tr ' ' -)
          echo "build=emberlens-$RUNNER_OS-$RUNNER_ARCH-$sources" >> "$GITHUB_OUTPUT"
          echo "$RUNNER_TEMP/emberlens/bin" >> "$GITHUB_PATH"
        fi

    - id: cache
      if: steps.find.outputs.build != ''
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/emberlens
        key: ${{ steps.find.outputs.build }}

    - id: build
      name: Build emberlens
      if: steps.find.outputs.build != '' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: cargo install --locked --path "$GITHUB_ACTION_PATH/../.." --root "$RUNNER_TEMP/emberlens"

    # Saved here, because a job that the gate fails would not save it at its end.
    - if: steps.build.outcome == 'success'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/emberlens
        key: ${{ steps.find.outputs.build }}

    - id: check
      name: Check the event logs
      shell: bash
      env:
        LOGS: ${{ inputs.logs }}
        BASELINE: ${{ inputs.baseline }}
        ARGS: ${{ inputs.args }}
        FAIL_ON_INCONCLUSIVE: ${{ inputs.fail-on-inconclusive }}
      run: |
        out=$(mktemp -d "$RUNNER_TEMP/emberlens-result.XXXXXX")
        read -ra flags <<< "${ARGS//$'\n'/ }"
        # Text from a log must not be taken for a workflow command.
        token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        echo "::stop-commands::$token"
        status=0
        emberlens check "$LOGS" ${BASELINE:+--baseline "$BASELINE"} "${flags[@]}" \
          --also "$out/result.md" --also "$out/junit.xml" || status=$?
        echo "::$token::"
        case $status in
          0) verdict=pass ;;
          1) verdict=fail ;;
          3) verdict=inconclusive ;;
          *) exit "$status" ;;
        esac
        cat "$out/result.md" >> "$GITHUB_STEP_SUMMARY"
        printf '%s\n' "verdict=$verdict" "markdown=$out/result.md" "junit=$out/junit.xml" >> "$GITHUB_OUTPUT"
        if [ "$verdict" = inconclusive ] && [ "$FAIL_ON_INCONCLUSIVE" = false ]; then
          echo "::warning::The emberlens gate was inconclusive."
        else
          exit "$status"
        fi
