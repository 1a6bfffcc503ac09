"""A Pulumi project: its stack files, the offline render, the engine and its state."""
