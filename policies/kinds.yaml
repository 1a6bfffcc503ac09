# What is known about kinds of object. Add your own under `kinds` in agent-stack-policy.yaml;
# docs/images.md describes the keys. Later entries override earlier ones, fact by fact.
# Deleting an object of any other kind counts as a possible loss of data.
kinds:
  # Kinds that hold no data. Workloads, Secrets and ExternalSecrets also have analyses of their own.

  - names:
      - ConfigMap
      - Endpoints
      - Event
      - LimitRange
      - Pod
      - PodTemplate
      - ReplicationController
      - ResourceQuota
      - Secret
      - Service
      - ServiceAccount
      - Ingress
      - NetworkPolicy
      - "*.admissionregistration.k8s.io"
      - "*.apiregistration.k8s.io"
      - "*.apps"
      - "*.autoscaling"
      - "*.autoscaling.k8s.io"
      - "*.batch"
      - "*.certificates.k8s.io"
      - "*.coordination.k8s.io"
      - "*.discovery.k8s.io"
      - "*.flowcontrol.apiserver.k8s.io"
      - "*.networking.k8s.io"
      - "*.node.k8s.io"
      - "*.policy"
      - "*.rbac.authorization.k8s.io"
      - "*.resource.k8s.io"
      - "*.scheduling.k8s.io"
      - "*.storage.k8s.io"
      - VolumeSnapshotClass.snapshot.storage.k8s.io
      - Provider.pulumi.com
    holdsData: false

  # Networking
  - names:
      - "*.cilium.io"
      - "*.configuration.konghq.com"
      - "*.crd.projectcalico.org"
      - "*.elbv2.k8s.aws"
      - "*.extensions.istio.io"
      - "*.externaldns.k8s.io"
      - "*.gateway.envoyproxy.io"
      - "*.gateway.networking.k8s.io"
      - "*.gateway.networking.x-k8s.io"
      - "*.gateway.nginx.org"
      - "*.k8s.cni.cncf.io"
      - "*.metallb.io"
      - "*.networking.istio.io"
      - "*.policy.linkerd.io"
      - "*.projectcontour.io"
      - "*.security.istio.io"
      - "*.telemetry.istio.io"
      - "*.traefik.containo.us"
      - "*.traefik.io"
      - Route.route.openshift.io
    holdsData: false

  # Certificates, and Secrets that are copied from somewhere else
  - names:
      - "*.cert-manager.io"
      - "*.external-secrets.io"
      - "*.generators.external-secrets.io"
      - "*.secrets-store.csi.x-k8s.io"
      - "*.trust.cert-manager.io"
      - DopplerSecret.secrets.doppler.com
      - InfisicalSecret.secrets.infisical.com
      - OnePasswordItem.onepassword.com
      - SealedSecret.bitnami.com
      - SopsSecret.isindir.github.com
      - VaultAuth.secrets.hashicorp.com
      - VaultConnection.secrets.hashicorp.com
      - VaultStaticSecret.secrets.hashicorp.com
    holdsData: false

  # Monitoring rules and targets, but not the servers that store what they collect
  - names:
      - AlertmanagerConfig.monitoring.coreos.com
      - PodMonitor.monitoring.coreos.com
      - Probe.monitoring.coreos.com
      - PrometheusRule.monitoring.coreos.com
      - ScrapeConfig.monitoring.coreos.com
      - ServiceMonitor.monitoring.coreos.com
      - GrafanaAlertRuleGroup.grafana.integreatly.org
      - GrafanaContactPoint.grafana.integreatly.org
      - GrafanaDashboard.grafana.integreatly.org
      - GrafanaDatasource.grafana.integreatly.org
      - GrafanaNotificationPolicy.grafana.integreatly.org
      - Instrumentation.opentelemetry.io
      - VMNodeScrape.operator.victoriametrics.com
      - VMPodScrape.operator.victoriametrics.com
      - VMProbe.operator.victoriametrics.com
      - VMRule.operator.victoriametrics.com
      - VMServiceScrape.operator.victoriametrics.com
      - VMStaticScrape.operator.victoriametrics.com
      - "*.fluentbit.fluent.io"
    holdsData: false

  # Delivery, scaling and schedules
  - names:
      - "*.image.toolkit.fluxcd.io"
      - "*.keda.sh"
      - "*.nfd.k8s-sigs.io"
      - "*.notification.toolkit.fluxcd.io"
      - "*.source.toolkit.fluxcd.io"
      - AnalysisTemplate.argoproj.io
      - AppProject.argoproj.io
      - ClusterAnalysisTemplate.argoproj.io
      - ClusterWorkflowTemplate.argoproj.io
      - CronWorkflow.argoproj.io
      - Rollout.argoproj.io
      - WorkflowTemplate.argoproj.io
      - Plan.upgrade.cattle.io
      - PolicyException.kyverno.io
      - Pooler.postgresql.cnpg.io
      - RecurringJob.longhorn.io
    holdsData: false

  # Storage

  - names: [PersistentVolumeClaim]
    holdsData: true

  - names: [Namespace]
    loses: every claim and Secret in it

  - names: [PersistentVolume]
    loses: the way to its data

  - names: [CustomResourceDefinition.apiextensions.k8s.io]
    loses: every object of its kind

  - names:
      - VolumeSnapshot.snapshot.storage.k8s.io
      - VolumeSnapshotContent.snapshot.storage.k8s.io
      - Backup.longhorn.io
      - Volume.longhorn.io
      - CephBlockPool.ceph.rook.io
      - CephCluster.ceph.rook.io
      - CephFilesystem.ceph.rook.io
      - CephObjectStore.ceph.rook.io
    holdsData: true

  - names: [ObjectBucketClaim.objectbucket.io]
    loses: its bucket
    dataFields: [spec.bucketName, spec.storageClassName]

  - names: [ClusterPolicy.kyverno.io, Policy.kyverno.io]
    loses: the objects that it has generated
    deletesOnlyWith: {spec.rules.generate.synchronize: true}
    source: https://kyverno.io/docs/policy-types/cluster-policy/generate/

  - names: [Cluster.postgresql.cnpg.io]
    loses: the database's volumes

  - names: [Database.postgresql.cnpg.io]
    loses: the database
    deletesOnlyWith: {spec.databaseReclaimPolicy: delete}
    dropsWith: {spec.ensure: absent, spec.extensions.ensure: absent, spec.schemas.ensure: absent}
    dataFields: [spec.name, spec.cluster.name]
    source: https://cloudnative-pg.io/documentation/current/declarative_database_management/

  - names: [ScheduledBackup.postgresql.cnpg.io]
    loses: the backups that it owns
    deletesOnlyWith: {spec.backupOwnerReference: self}
    source: https://cloudnative-pg.io/documentation/current/backup/

  - names: [PushSecret.external-secrets.io]
    holdsData: true
    loses: the values that it has written to the store
    deletesOnlyWith: {spec.deletionPolicy: Delete}
    source: https://external-secrets.io/latest/api/pushsecret/

  # The parents of other objects

  - names: [HelmRelease.helm.toolkit.fluxcd.io]
    loses: everything that the chart installed, claims included
    keepsWith: {spec.suspend: true}
    dataFields:
      - spec.releaseName={spec.targetNamespace}-{metadata.name}
      - spec.targetNamespace={metadata.namespace}
      - spec.storageNamespace={metadata.namespace}
      - spec.chart.spec.chart
    helmReleaseWith: {spec: "*"}
    source: https://fluxcd.io/flux/components/helm/helmreleases/

  - names: [HelmChart.helm.cattle.io]
    loses: everything that the chart installed, claims included
    dataFields: [spec.targetNamespace=default]
    helmReleaseWith: {spec: "*"}
    source: https://docs.k3s.io/add-ons/helm

  - names: [Kustomization.kustomize.toolkit.fluxcd.io]
    loses: everything that it applied, claims included
    deletesOnlyWith: {spec.prune: true, spec.deletionPolicy: [Delete, WaitForTermination]}
    keepsWith: {spec.deletionPolicy: Orphan, spec.suspend: true}
    dataFields: [spec.targetNamespace=, spec.namePrefix=, spec.nameSuffix=]
    source: https://fluxcd.io/flux/components/kustomize/kustomizations/

  - names: [Application.argoproj.io]
    loses: everything that it deployed, claims included
    deletesOnlyWith: {metadata.finalizers: resources-finalizer.argocd.argoproj.io*}
    dataFields:
      - spec.destination.name
      - spec.destination.namespace=
      - spec.destination.server
      - spec.source.chart
      - spec.source.helm.releaseName={metadata.name}
      - spec.sources.chart
      - spec.sources.helm.releaseName={metadata.name}
    helmReleaseWith:
      spec.source.chart: "*"
      spec.source.helm: "*"
      spec.sources.chart: "*"
      spec.sources.helm: "*"
    source: https://argo-cd.readthedocs.io/en/stable/user-guide/app_deletion/

  - names: [ApplicationSet.argoproj.io]
    loses: its Applications and everything that they deployed, claims included
    keepsWith: {spec.syncPolicy.preserveResourcesOnDeletion: true}
    dropsWith: {spec.generators.git.directories.exclude: true}
    dataFields:
      - spec.generators.git.directories.path
      - spec.generators.list.elements.app
      - spec.generators.list.elements.appName
      - spec.generators.list.elements.cluster
      - spec.generators.list.elements.name=
      - spec.generators.list.elements.namespace
      - spec.template.metadata.name
      - spec.template.spec.destination.namespace
    helmReleaseWith:
      spec.template.spec.source.chart: "*"
      spec.template.spec.source.helm: "*"
      spec.template.spec.sources.chart: "*"
      spec.template.spec.sources.helm: "*"
    source: https://argo-cd.readthedocs.io/en/stable/operator-manual/applicationset/Application-Deletion/

  # These stand for the entries of a kustomization that are not built.

  - names: [HelmChart.kustomize.config.k8s.io]
    loses: everything that the chart installed, claims included
    helmReleaseWith: {spec: "*"}

  - names: [RemoteBase.kustomize.config.k8s.io]
    loses: all the objects of that base, which may hold data
