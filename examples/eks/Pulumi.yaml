# The name is the prefix of every key in the stack files, and is part of the state. Keep it.
name: agent-stack
description: Paperclip and Ruflo on Kubernetes
runtime:
  name: python
  options:
    toolchain: pip
    virtualenv: .venv
config:
  # The default provider would use the current kube context.
  pulumi:disable-default-providers:
    value: [kubernetes]
