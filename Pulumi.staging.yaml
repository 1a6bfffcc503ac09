# yaml-language-server: $schema=stack.schema.json
# A second environment on frank's cluster. It uses the store and the pool that frank manages.
config:
  agent-stack:cluster:
    context: frank
    storageClass: longhorn

  agent-stack:litellmUrl: http://litellm.litellm.svc:4000

  agent-stack:paperclip:
    namespace: paperclip-staging
    volume: {size: 5Gi}
    service: {address: 192.168.55.243, externalTrafficPolicy: Local}
    # Routes share one namespace, so they need names of their own.
    route: {name: paperclip-staging, host: paperclip-staging.cluster.derio.net}
    trustProxy: [loopback, 10.244.0.0/16]

  agent-stack:ruflo:
    namespace: ruflo-staging
    nodeSelector: {zone: core}
    route: {name: ruflo-staging, host: ruflo-staging.cluster.derio.net}
    llm:
      key: {store: RUFLO_STAGING_LITELLM_KEY}
    shell:
      service: {address: 192.168.55.244}
      sshKeys: {existing: ruflo-shell-ssh-keys}

  agent-stack:routing:
    traefik:
      namespace: traefik-system
      allowCrossNamespace: true # frank's Traefik has it on, which its shared middlewares need.
      # Authentik answers 404 until it has a proxy provider for each host above.
      middlewares: [ip-allowlist, security-headers, authentik-forwardauth]
      certResolver: cloudflare
      certDomains: ["*.cluster.derio.net"]

  agent-stack:secretStore: {name: infisical, manage: false}

  agent-stack:ipPool:
    manage: false
    blocks:
      - {start: 192.168.55.243, stop: 192.168.55.246}
