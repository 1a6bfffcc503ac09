"""A container that runs under another uid than its image's needs a `HOME` it can write to.

## What happens

With `HOME` unset, the home is the one baked into the image, which belongs to another user, or else
`/` or `/nonexistent`. The first write to a config file or a cache fails with `Permission denied`.

Most programs never write there, so the rule warns only if

- [the image facts](../images.md) give a `home`, and `runAsUser` is neither the image's uid nor 0, or
- `runAsUser` is 65534 (`nobody`) and the command runs a tool that needs a home, such as npm, pip,
  Helm or `git config --global`.

## Bad example

```yaml
apiVersion: v1
kind: Pod
metadata: {name: flows}
spec:
  securityContext: {runAsUser: 2000}
  containers:
    - {name: n8n, image: "n8nio/n8n:2.13.4"}
```

## Good example

```yaml
apiVersion: v1
kind: Pod
metadata: {name: flows}
spec:
  securityContext: {runAsUser: 2000}
  containers:
    - name: n8n
      image: n8nio/n8n:2.13.4
      env: [{name: HOME, value: /tmp}]
```

## Known limits

- Whether the `HOME` that you set is writable is not checked.
- A container whose `envFrom` cannot be read may get `HOME` from there, and passes.
"""  # noqa: E501

from ..kube.pods.process import Process
from ..rule import Problems, container_rule, warning

_NOBODY = 65534
_NEED_A_HOME = ("npm", "npx", "yarn", "pnpm", "pip", "pip3", "pipx", "uv", "helm", "gpg", "cargo")


@container_rule
def check(process: Process) -> Problems:
    stated = process.security("runAsUser")
    if not (uid := stated.integer(0)):
        return
    facts = process.facts
    own = int(facts.user) if facts.user and facts.user.isdecimal() else facts.uid
    if facts.home and own not in (None, uid):
        cause = f"Its image writes to {facts.home} as uid {own}"
    elif uid == _NOBODY and own != uid and _needs_a_home(process):
        cause = "That uid has no home, and its command needs one"
    else:
        return
    if process.environment()["HOME"].is_unset and not any("HOME=" in it for it in process.argv):
        yield warning(
            f"runs container {process.name} as uid {uid} with HOME unset. {cause}, so writes may "
            "fail with Permission denied.",
            f"Set HOME to a writable folder{f', or run as uid {own}' if own else ''}.",
            stated,
        )


def _needs_a_home(process: Process) -> bool:
    return process.runs(_NEED_A_HOME) or any(
        "config" in command and "--global" in command for command in process.commands
    )
