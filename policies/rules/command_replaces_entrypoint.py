"""`command` replaces the image's entrypoint, so arguments belong in `args`.

## What happens

Unlike in a Compose file, `command` is not handed to the entrypoint: it runs in its place.

| `command` | Outcome | Level |
|---|---|---|
| Starts with a flag, or with one of the image's `subcommands` | No such program exists | error |
| Runs `postgres` as root | The entrypoint would have dropped root; PostgreSQL refuses to run | error |
| Runs a server without the image's `entrypoint` | Nothing sets up a new database or the volume's owner | warning |
| Drops tini or s6-overlay | No services start, or orphans pile up until every fork fails | warning |

The keys are those of [the image facts](../images.md). A client such as `psql`, a Job, an init
container and a wrapper that goes on to run the entrypoint all pass.

## Bad example

```yaml
apiVersion: v1
kind: Pod
metadata: {name: db}
spec:
  containers:
    - name: postgres
      image: postgres:17.6
      command: [postgres, -c, wal_level=logical]
```

## Good example

```yaml
apiVersion: v1
kind: Pod
metadata: {name: db}
spec:
  containers:
    - name: postgres
      image: postgres:17.6
      args: [postgres, -c, wal_level=logical]
```

## Known limits

- A script file cannot be read, and is trusted to run the entrypoint.
- An operator or an init container may do the entrypoint's work. Waive the rule there.
"""  # noqa: E501

from posixpath import basename

from ..kube.pods.launch import INIT, REAPERS, Launch, launch
from ..kube.pods.process import Process
from ..rule import Problem, Problems, container_rule, warning

_FIX = "Move it to args, and leave command unset."


@container_rule
def check(process: Process) -> Problems:
    command = process.container["command"]
    if not (words := command.texts()):
        return
    gives = f"gives container {process.name} a command"
    if words[0].startswith("-") or words[0] in (process.facts.subcommands or ()):
        message = f"{gives} that starts with an argument, not a program. It will fail to start."
        yield Problem("error", message, _FIX, command)
    elif not process.is_long_running or not (bypassed := _bypassed_entrypoint(process)):
        return
    elif process.facts.postgres and basename(words[0]) == "postgres" and process.uid == 0:
        message = f"{gives} that runs PostgreSQL as root, which it will refuse."
        yield Problem("error", message, _FIX, command)
    else:
        yield warning(f"{gives} that bypasses {bypassed}.", _FIX, command)


def _bypassed_entrypoint(process: Process) -> str | None:
    """Returns the entrypoint that the command bypasses and the harm of that, for the message."""
    if not process.facts.entrypoint:
        return None
    program = process.facts.entrypoint[0]
    is_reaper = basename(program) in REAPERS
    if process.runs(REAPERS if is_reaper else [basename(program)]):
        return None
    runs_server = process.runs(process.facts.servers or ())
    if not (is_reaper or program == INIT):
        return f"{program}, which prepares the server's first start" if runs_server else None
    if not runs_server and launch(process.argv) is not Launch.PLAIN_PROGRAM:
        return None
    if is_reaper:
        return f"{basename(program)}, so orphaned processes may pile up until no fork succeeds"
    return "s6-overlay, so none of the image's set-up steps and services will run"
