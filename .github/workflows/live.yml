# The only job that holds credentials. They are its environment's.
name: Reach a stack

on:
  workflow_call:
    inputs:
      action:
        description: preview, deploy or drift
        type: string
        required: true
      stack:
        type: string
        required: true
      environment:
        type: string
        required: true
    outputs:
      pending:
        description: Whether a preview found something to deploy
        value: ${{ jobs.run.outputs.pending }}

permissions: {}

jobs:
  run:
    runs-on: ${{ vars.STACK_RUNNER || 'ubuntu-24.04' }}
    timeout-minutes: 120
    environment: ${{ inputs.environment }}
    permissions:
      contents: read
      id-token: write
    outputs:
      pending: ${{ steps.run.outputs.pending }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: ./.github/actions/setup
      # With no command, it only installs Pulumi.
      - uses: pulumi/actions@v7
        with:
          pulumi-version: 3.277.0
      - if: vars.AWS_ROLE_ARN
        uses: aws-actions/configure-aws-credentials@v6
        with:
          role-to-assume: ${{ vars.AWS_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}
      - id: run
        run: |
          : "${PULUMI_BACKEND_URL:?set this variable in the environment}"
          : "${KUBECONFIG_TEXT:?set the secret KUBECONFIG in the environment}"
          (umask 077 && printenv KUBECONFIG_TEXT > "$KUBECONFIG")
          unset KUBECONFIG_TEXT
          # In place of the shell, so that a cancel reaches Pulumi.
          exec stackctl ci "$ACTION" --stack "$STACK" 2>&1
        env:
          ACTION: ${{ inputs.action }}
          STACK: ${{ inputs.stack }}
          KUBECONFIG: ${{ runner.temp }}/kubeconfig
          KUBECONFIG_TEXT: ${{ secrets.KUBECONFIG }}
          PULUMI_BACKEND_URL: ${{ vars.PULUMI_BACKEND_URL }}
          PULUMI_CONFIG_PASSPHRASE: ${{ secrets.PULUMI_CONFIG_PASSPHRASE }}
          PULUMI_SKIP_UPDATE_CHECK: "true"
          # The role's keys, or else those of a store that has no OIDC.
          AWS_ACCESS_KEY_ID: ${{ env.AWS_ACCESS_KEY_ID || secrets.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ env.AWS_SECRET_ACCESS_KEY || secrets.AWS_SECRET_ACCESS_KEY }}
          AWS_EC2_METADATA_DISABLED: "true"
