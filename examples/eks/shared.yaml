# What every environment has in common. All names, accounts and addresses are made up.
config:
  agent-stack:cluster:
    storageClass: gp3
    imageRegistry: registry.example.com/mirror
    imagePullSecrets: [mirror]
    labels: {example.com/team: platform}
  agent-stack:secretStore: {name: aws-secrets-manager}

  agent-stack:routing:
    # The load balancer finds its certificate in ACM by the route's host.
    tlsTermination: loadBalancer
    ingress:
      className: alb
      annotations: {alb.ingress.kubernetes.io/scheme: internal}

  agent-stack:paperclip:
    signUp: closed
    trustProxy: [loopback, 10.0.0.0/22] # The load balancer's subnets.
    priorityClassName: platform
    podAnnotations: {karpenter.sh/do-not-disrupt: "true"}
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
            - matchExpressions: [{key: karpenter.sh/capacity-type, operator: In, values: [on-demand]}]
    resources: {requests: {ephemeralStorage: 2Gi}}
    authSecret: {store: paperclip/keys, property: authSecret}
    masterKey: {store: paperclip/keys, property: masterKey}
    database:
      external: {store: paperclip/rds, property: url}
    secrets:
      agents:
        store:
          ANTHROPIC_API_KEY: {key: paperclip/keys, property: anthropic}

  agent-stack:backup:
    region: eu-west-1
    password: {store: paperclip/backup-password}
    postgresImage: postgres:17.6 # The major version of the RDS instance.

  agent-stack:networkPolicies:
    router: {network: 10.0.0.0/22}
    database: {network: 10.0.4.0/22} # The subnets of RDS.

  agent-stack:objects:
    - apiVersion: external-secrets.io/v1
      kind: ExternalSecret
      metadata: {name: mirror, namespace: paperclip-system}
      spec:
        secretStoreRef: {name: aws-secrets-manager, kind: ClusterSecretStore}
        target: {template: {type: kubernetes.io/dockerconfigjson}}
        data: [{secretKey: .dockerconfigjson, remoteRef: {key: platform/mirror-login}}]
