"""Makes a Pulumi project of the user's own, which depends on this package."""
