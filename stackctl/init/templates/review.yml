# Runs the pull request's code, so it has no secret and cannot write. comment.yml posts the result.
name: Review

on:
  pull_request:
    # The description may accept a loss.
    types: [opened, synchronize, reopened, edited]

permissions: {}

concurrency:
  group: review-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  review:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
    outputs:
      artifact: ${{ steps.upload.outputs.artifact-id }}
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: ./.github/actions/setup
      - run: stackctl ci review --base "origin/$GITHUB_BASE_REF" --out "$RUNNER_TEMP/review" 2>&1
      - id: upload
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with:
          name: review
          path: ${{ runner.temp }}/review
          overwrite: true
          retention-days: 7

  # A job apart, which can write and so checks nothing out.
  sarif:
    needs: review
    if: >-
      !cancelled() && needs.review.outputs.artifact
      && (!github.event.repository.private || vars.CODE_SCANNING == 'true')
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      actions: read
      contents: read
      security-events: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: review
          path: ${{ runner.temp }}/review
      - uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ runner.temp }}/review/review.sarif
          category: stackctl
