# Copy to .github/workflows/. Replace OWNER with the account that holds emberlens, and pytest with your own tests.
name: Spark efficiency

on: pull_request

permissions:
  contents: read
  pull-requests: write

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5

      - id: event-logs
        name: Have every Spark session write an event log
        run: |
          mkdir -p "$RUNNER_TEMP/spark-conf" "$RUNNER_TEMP/spark-events"
          printf '%s\n' "spark.eventLog.enabled true" "spark.eventLog.dir $RUNNER_TEMP/spark-events" \
            > "$RUNNER_TEMP/spark-conf/spark-defaults.conf"
          echo "SPARK_CONF_DIR=$RUNNER_TEMP/spark-conf" >> "$GITHUB_ENV"

      - name: Run the tests
        run: |
          pip install -r requirements.txt
          pytest

      - id: gate
        uses: OWNER/emberlens/integrations/github@main
        with:
          logs: ${{ runner.temp }}/spark-events
          baseline: spark-baseline.json

      # Commit this file to start with a baseline, or to accept a change.
      - id: candidate
        if: ${{ failure() && steps.gate.outcome == 'failure' }}
        run: emberlens check "$RUNNER_TEMP/spark-events" --save-baseline spark-baseline.json
      - if: ${{ failure() && steps.candidate.outcome == 'success' }}
        uses: actions/upload-artifact@v4
        with:
          name: spark-baseline
          path: spark-baseline.json

      # The token of a pull request from a fork cannot write.
      - id: comment
        name: Comment on the pull request
        if: ${{ !cancelled() && steps.gate.outputs.markdown && !github.event.pull_request.head.repo.fork }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          RESULT: ${{ steps.gate.outputs.markdown }}
        run: gh pr comment "$NUMBER" --body-file "$RESULT" --edit-last --create-if-none
