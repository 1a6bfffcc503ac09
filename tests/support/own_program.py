"""Someone else's Pulumi program, which uses Paperclip and has none of agent-stack's settings."""

from tests.support.sandbox import DISTANT_SCHEDULE

SOURCE = """
import pulumi
import pulumi_kubernetes as k8s
from agent_stack import components as c

NAMESPACE = {namespace!r}
cluster = k8s.Provider("cluster", context="sandbox", namespace=NAMESPACE)
here = pulumi.ResourceOptions(provider=cluster)

# Pulumi names these two, so their names are Outputs that no offline render can know.
seed = k8s.core.v1.ConfigMap("seed", data={{"a": "b"}}, opts=here).metadata.name
keys = ["BETTER_AUTH_SECRET", "RESTIC_PASSWORD", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"]
auth = k8s.core.v1.Secret("auth", string_data={{keys[0]: "made-up"}}, opts=here).metadata.name
k8s.core.v1.Secret(
    "bucket", metadata={{"name": "bucket"}}, data=dict.fromkeys(keys[1:], "YW55"), opts=here
)


class Office(pulumi.ComponentResource):
    def __init__(self, name, opts):
        super().__init__("acme:index:Office", name, None, opts)
        small = {{"requests": {{"cpu": "10m", "memory": "64Mi"}}, "limits": {{"memory": "1Gi"}}}}
        backup = c.BackupSettings(
            endpoint="https://s3.example.test",
            bucket=seed.apply(lambda _: "backups"),
            schedule={schedule!r},
            password={{"existing": "bucket"}},
            access_key_id={{"existing": "bucket"}},
            secret_access_key={{"existing": "bucket"}},
        )
        settings = c.PaperclipSettings(
            namespace=NAMESPACE,
            create_namespace=False,
            image=seed.apply(lambda name: f"example.test/stood-in:{{name}}"),
            route={{"host": seed.apply(lambda name: f"{{name}}.example.test")}},
            auth_secret={{"existing": auth}},
            resources=small,
            shell={{"resources": small}},
        )
        site = c.Site(backup=backup, routing=c.Routing(https=False))
        c.Paperclip("desk", settings, site=site, opts=pulumi.ResourceOptions(parent=self))


Office("office", pulumi.ResourceOptions(providers=[cluster]))

web = {{"name": "web", "image": "example.test/web:1"}}
web["envFrom"] = [{{"secretRef": {{"name": auth}}}}]
k8s.apps.v1.Deployment(
    "web",
    spec={{
        "selector": {{"matchExpressions": [{{"key": "app", "operator": "In", "values": ["web"]}}]}},
        "template": {{"metadata": {{"labels": {{"app": "web"}}}}, "spec": {{"containers": [web]}}}},
    }},
    opts=here,
)
k8s.core.v1.Service(
    "legacy", spec={{"type": "ExternalName", "externalName": "legacy.example.test"}}, opts=here
)
"""


def own_program(sandbox, namespace):
    """Returns the program, not yet deployed, with every object in an existing namespace."""
    return sandbox.program(SOURCE.format(namespace=namespace, schedule=DISTANT_SCHEDULE))
