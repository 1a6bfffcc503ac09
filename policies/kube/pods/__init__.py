"""What a pod runs, mounts and reads, where it lands, and how it is replaced."""
