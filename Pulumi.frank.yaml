# yaml-language-server: $schema=stack.schema.json
config:
  agent-stack:cluster:
    context: frank
    storageClass: longhorn

  agent-stack:litellmUrl: http://litellm.litellm.svc:4000

  agent-stack:paperclip:
    podSecurity: baseline
    image: ghcr.io/paperclipai/paperclip:sha-d554c47
    nodeSelector:
      kubernetes.io/hostname: gpu-1
    tolerations:
      - {key: nvidia.com/gpu, effect: NoSchedule}
    resources:
      limits: {cpu: 1, memory: 12Gi}
    volume: {size: 10Gi}
    service:
      address: 192.168.55.212
      # Otherwise LAN clients would arrive from a pod address, and be trusted as proxies.
      externalTrafficPolicy: Local
    route:
      host: paperclip.cluster.derio.net
    trustProxy: [loopback, 10.244.0.0/16]
    authSecret: {store: PAPERCLIP_AUTH_SECRET}
    secrets: # Claude agents do not inherit these two: see docs/agent-keys.md.
      brave:
        store: {BRAVE_API_KEY: BRAVE_SEARCH_KEY_PAPERCLIP}
      resend:
        store: {RESEND_API_KEY: EMAIL_RESEND_API_KEY}
    database:
      flavour: bitnami
      volume: {size: 5Gi}
      resources:
        limits: {cpu: 250m, memory: 256Mi}

  agent-stack:ruflo:
    podSecurity: baseline
    nodeSelector:
      zone: core
    volume: {size: 5Gi}
    workspace: {size: 20Gi}
    route:
      host: ruflo.cluster.derio.net
    llm:
      key: {store: RUFLO_LITELLM_KEY}
      extraKeys: {OPENROUTER_API_KEY: OPENROUTER_API_KEY}
      required: false
    shell:
      service:
        address: 192.168.55.222
      mosh: {first: 60016, count: 16}
      home: {size: 10Gi}
      sshKeys: {existing: ruflo-shell-ssh-keys}
      alerts:
        telegramToken: {store: FRANK_C2_TELEGRAM_BOT_TOKEN}
        telegramChat: {store: FRANK_C2_TELEGRAM_CHAT_ID}
      claudeLocal: {model: qwen-coder-14b, smallModel: gemma-12b}
      inventory:
        mise: [python@3.12, node@20, rust@stable]
        npmGlobal: [claude-flow@alpha, "@openai/codex"]
        pipx: [black, ruff]
        cargo: [ripgrep, eza]

  agent-stack:routing:
    traefik:
      namespace: traefik-system
      allowCrossNamespace: true # frank's Traefik has it on. Its default is off.
      middlewares: [ip-allowlist, security-headers, authentik-forwardauth]
      certResolver: cloudflare
      certDomains: ["*.cluster.derio.net"]

  agent-stack:secretStore:
    name: infisical
    infisical:
      hostApi: http://192.168.55.204:8080/api
      project: frank-cluster-iwpg
      environment: prod
      credentials: {secret: infisical-credentials, namespace: external-secrets}

  agent-stack:ipPool:
    name: default-pool
    apiVersion: cilium.io/v2alpha1
    blocks:
      - {start: 192.168.55.200, stop: 192.168.55.254}
    l2Policy:
      name: default-l2-policy
      interfaces: ["^eth[0-9]+", "^en[a-z0-9]+"]
    heldByOthers:
      192.168.55.200: Argo CD
      192.168.55.201: Longhorn
      192.168.55.202: Hubble
      192.168.55.203: Grafana
      192.168.55.204: Infisical
      192.168.55.206: LiteLLM
      192.168.55.207: Sympozium
      192.168.55.209: Gitea
      192.168.55.210: Zot
      192.168.55.211: Authentik
      192.168.55.213: ComfyUI
      192.168.55.214: GPU switcher
      192.168.55.215: secure-agent-pod
      192.168.55.216: n8n
      192.168.55.217: Tekton dashboard
      192.168.55.218: secure-agent-pod
      192.168.55.219: secure-agent-pod
      192.168.55.220: Traefik
      192.168.55.223: GitHub listener
      192.168.55.224: GoatCounter
      192.168.55.225: VictoriaLogs
      192.168.55.226: Hermes shell
