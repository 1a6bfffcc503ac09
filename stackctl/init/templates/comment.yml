# Can write, so it runs only the default branch's code. The review's artifact is data.
name: Comment

on:
  workflow_run:
    workflows: [Review]
    types: [completed]

permissions: {}

jobs:
  comment:
    if: github.event.workflow_run.event == 'pull_request' && github.event.workflow_run.conclusion != 'cancelled'
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    # Two at once could each post a first comment.
    concurrency:
      group: comment-${{ github.event.workflow_run.head_repository.id }}-${{ github.event.workflow_run.head_branch }}
      cancel-in-progress: false
    permissions:
      actions: read
      contents: read
      pull-requests: write
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
      # Outside the checkout, where it can replace no code. If it is missing, the comment says so.
      - uses: actions/download-artifact@v8
        continue-on-error: true
        with:
          name: review
          path: ${{ runner.temp }}/review
          run-id: ${{ github.event.workflow_run.id }}
          github-token: ${{ github.token }}
      - run: stackctl ci comment "$RUNNER_TEMP/review/review.json"
        env:
          GITHUB_TOKEN: ${{ github.token }}
