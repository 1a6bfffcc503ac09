"""Routine operations that are easy to get wrong by hand. Each waits until it has succeeded."""
