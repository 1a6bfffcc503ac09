name: Set up stackctl
description: Installs the agent-stack that requirements.txt pins, and puts stackctl on PATH.

runs:
  using: composite
  steps:
    - uses: actions/setup-python@v6
      with:
        python-version: "3.11"
    - shell: bash
      run: |
        python -m venv .venv
        .venv/bin/python -m pip install --quiet --requirement requirements.txt
        echo "$PWD/.venv/bin" >> "$GITHUB_PATH"
