"""Lists the stack's configuration. This is the only module that uses Pulumi's config internals.

`pulumi.Config` can neither list its keys, so that a misspelt one would pass unseen, nor say
whether a value was encrypted.
"""

from pulumi.runtime import config


def all_config() -> dict[str, str]:
    """Returns each configuration value as text, by its key with the prefix."""
    return {**config.get_config_env(), **config.CONFIG.get()}


def is_secret(key: str) -> bool:
    """Returns whether the value was `secure` in the stack file. Its text is decrypted by now."""
    return config.is_config_secret(key)
