"""The real Pulumi engine: running it, and reading what it will do from its events."""
