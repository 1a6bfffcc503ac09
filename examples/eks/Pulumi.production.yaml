config:
  agent-stack:extends: shared.yaml
  agent-stack:cluster: {context: eks-production}
  agent-stack:paperclip:
    route: {host: paperclip.production.example.com}
  agent-stack:backup:
    bucket: example-production-backups
    serviceAccount:
      annotations: {eks.amazonaws.com/role-arn: "arn:aws:iam::444455556666:role/paperclip-backup"}
