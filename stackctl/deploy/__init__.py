"""The work of `stackctl preview` and `stackctl up`: reviewing what the engine is about to do."""
