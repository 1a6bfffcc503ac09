config:
  agent-stack:extends: shared.yaml
  agent-stack:cluster: {context: eks-staging}
  agent-stack:paperclip:
    route: {host: paperclip.staging.example.com}
  agent-stack:backup:
    bucket: example-staging-backups
    serviceAccount:
      annotations: {eks.amazonaws.com/role-arn: "arn:aws:iam::111122223333:role/paperclip-backup"}
