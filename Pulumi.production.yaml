# yaml-language-server: $schema=stack.schema.json
# Backups, network policies and alerts. The names and addresses are examples: use your own.
config:
  agent-stack:cluster: {context: production}
  agent-stack:secretStore:
    name: production
    infisical:
      project: agent-stack
      environment: prod
      credentials: {secret: infisical-credentials, namespace: external-secrets}
  agent-stack:ipPool: {name: production, blocks: [{cidr: 198.51.100.0/28}]}
  agent-stack:litellmUrl: http://litellm.litellm.svc:4000
  agent-stack:routing:
    # Ruflo asks for no login, so the routes need one in front. Routes in any namespace
    # may use a middleware from Traefik's file provider.
    traefik: {certResolver: letsencrypt, middlewares: [single-sign-on@file]}

  agent-stack:paperclip:
    suspend: false
    route: {host: paperclip.example.test}
    trustProxy: [loopback, 10.244.0.0/16] # The cluster's pod network.
    authSecret: {store: PAPERCLIP_AUTH_SECRET}
    masterKey: {store: PAPERCLIP_MASTER_KEY}
    uploads:
      endpoint: https://s3.example.test
      bucket: paperclip-uploads
      accessKeyId: {store: UPLOADS_ACCESS_KEY_ID}
      secretAccessKey: {store: UPLOADS_SECRET_ACCESS_KEY}
    secrets:
      # Claude agents do not inherit this one: see docs/agent-keys.md.
      brave: {store: {BRAVE_API_KEY: BRAVE_API_KEY}}

  agent-stack:ruflo:
    route: {host: ruflo.example.test}
    llm: {key: {store: RUFLO_LITELLM_KEY}}
    shell:
      sshKeys: {store: RUFLO_AUTHORIZED_KEYS}
      service:
        address: 198.51.100.2
        externalTrafficPolicy: Local
        sourceRanges: [192.0.2.0/24]

  agent-stack:backup:
    endpoint: https://s3.example.test
    bucket: agent-stack-backups
    accessKeyId: {store: BACKUP_ACCESS_KEY_ID}
    secretAccessKey: {store: BACKUP_SECRET_ACCESS_KEY}
    password: {store: BACKUP_PASSWORD}

  agent-stack:networkPolicies:
    router: {namespace: traefik-system, labels: {app.kubernetes.io/name: traefik}}
    litellm: {namespace: litellm, labels: {app.kubernetes.io/name: litellm}, ports: [4000]}

  agent-stack:monitoring:
    labels: {release: kube-prometheus-stack}
    runbookUrl: https://git.example.test/agent-stack/blob/main/docs/monitoring.md
