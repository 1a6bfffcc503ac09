"""Runs the real Pulumi engine, and reads from its events what it will do."""
