"""Prepares and recovers shared Pulumi state on S3 or a compatible store."""
