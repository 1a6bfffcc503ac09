#!/bin/sh
# s6 runs this just before the image's hook 20-venv. On an empty home that hook installs a package
# from PyPI, and stops the container if it cannot. Only optional cron scripts use the package.
hook="${0%/*}/20-venv"
[ -x "$hook" ] || exit 0
"$hook" && exit 0

# The hook does nothing once its folder exists.
venv="$AGENT_HOME/.willikins-agent/.venv"
mkdir -p "$venv"
echo "PyPI's croniter is not installed. To try again, delete $venv and restart the pod." >&2
