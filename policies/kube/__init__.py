"""The one model of Kubernetes objects, shared by the rules and `stackctl`. It holds no rule."""
