"""Runs a pod's containers as local processes, with no container runtime and no image.

Paths and addresses are replaced by local ones. Nothing is isolated from this machine.
"""
