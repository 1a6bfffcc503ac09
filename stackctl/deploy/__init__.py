"""Reviews what the engine is about to do, for `stackctl preview` and `stackctl up`."""
