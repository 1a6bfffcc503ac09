"""The companion command to `pulumi`. docs/architecture.md has a map of its folders."""

import agent_stack  # noqa: F401 - Its import hook keeps the released module names working.
