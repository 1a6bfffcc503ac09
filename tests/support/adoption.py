"""Following a refusal's advice, as its reader would."""

from agent_stack.components.core.patches import merge


def put(settings, path, value, prefix=""):
    """A patch is merged into the one that is there. Any other value replaces."""
    first, *rest = path.split(".", 1 if path.startswith("patches.") else -1)
    *parents, last = [prefix + first, *rest]
    for key in parents:
        settings = settings.setdefault(key, {})
    is_second_patch = first == "patches" and last in settings
    settings[last] = merge(settings[last], value) if is_second_patch else value
