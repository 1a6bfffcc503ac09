"""What components are built from: strict settings, plain manifests, patches and Outputs."""
