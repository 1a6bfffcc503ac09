"""The Shell component: its container, home volume, Service and scripts."""

import shlex
from collections.abc import Mapping, Sequence
from typing import Literal

import pulumi
import yaml

from ..component import DeclaredObject, NamespacedComponent
from ..core.image_names import ImageName
from ..core.manifests import Manifest, present, probe, script, variables
from ..core.outputs import derive
from ..default_images import DEFAULT_IMAGES
from ..pod import Pod, unprivileged
from ..pod_secrets import SecretKey, declare_key, declare_secret
from ..secret_references import SecretSource
from ..service import declare_service, service_port
from ..site import Site, litellm_url
from ..volume import Volume
from .settings import LocalModels, ShellSettings

AGENT_IMAGES_TAG = ImageName.of(DEFAULT_IMAGES["ruflo-shell"]).tag
SSH_PORT = 2222
_UID = 1000
_KEYS_FILE = "authorized_keys"
_KEYS_FOLDER = "/etc/ssh-keys"
_SCRIPTS = {
    ("/etc/cont-init.d", "19-first-start"): "shell-first-start.sh",
    ("/etc/profile.d", "62-memory-note.sh"): "memory-note.sh",
    # This is a program and not a shell function, as agents' own shells read no profile.
    ("/usr/local/bin", "oom-check"): "oom-check.sh",
}


class Shell(NamespacedComponent):
    """An SSH and mosh sidecar, with a home volume and a list of tools to install.

    It declares what the sidecar needs, and `join(pod)` then adds the container. `variant` chooses
    the default image, and the paths that such an image uses.

    Example:
        pod = Pod({"app": "wiki"}, fs_group=1000)
        pod.containers.append({"name": "wiki", "image": "wiki:1.0"})
        shell = Shell("wiki-shell", ShellSettings(), namespace="wiki", selector=pod.labels)
        shell.join(pod)
        pulumi.export("ssh", shell.ssh_command_output)
    """

    def __init__(
        self,
        name: str,
        settings: ShellSettings,
        *,
        namespace: str,
        selector: Mapping[str, str],
        variant: Literal["ruflo", "paperclip"] = "ruflo",
        site: Site | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        litellm = litellm_url(site, name, "claudeLocal") if settings.claude_local else None
        super().__init__("Shell", name, namespace, site, opts)
        self.settings = settings = settings.with_checked_outputs(name)
        # The image's paths and commands carry this name, whatever the objects are called.
        self.container_name = f"{variant}-shell"
        self.home = Volume(f"{name}-home", settings.home, **self.as_parent())
        tools = settings.inventory
        sections = {**tools.sections(), "removed": tools.removed.sections()}
        inventory = yaml.safe_dump(sections, sort_keys=False)
        self._inventory = self.declare_config(f"{name}-inventory", {"inventory.yaml": inventory})
        self._profile_file = f"61-{variant}-claude-local.sh"
        self._profile = settings.claude_local and self.declare_config(
            f"{name}-claude-local",
            {self._profile_file: derive(claude_local, settings.claude_local, litellm)},
        )
        files = {file: script(source) for (_, file), source in _SCRIPTS.items()}
        # The ConfigMap holds more than the memory tools, but a new name would replace it.
        self._scripts = self.declare_config(f"{name}-memory", files)
        self._keys = self._declare_keys()
        self._alerts = self._declare_alerts()
        self._mosh = {f"mosh-{number}": number for number in settings.mosh.numbers}
        self.service = declare_service(
            self,
            name,
            selector,
            service_port("ssh", 22),
            *(service_port(port, number, "UDP") for port, number in self._mosh.items()),
            settings=settings.service,
            # The pod is unready whenever the application is, which is when a shell is needed most.
            publishNotReadyAddresses=True,
        )
        self.ssh_command, self.mosh_command = self._login_commands()
        self.ssh_command_output = self.once_deployed(self.ssh_command)
        self.mosh_command_output = (
            self.once_deployed(self.mosh_command) if self.mosh_command else None
        )
        self.register_outputs({"sshCommand": self.ssh_command, "moshCommand": self.mosh_command})

    def join(
        self,
        pod: Pod,
        *,
        mounts: Sequence[Manifest] = (),
        env: Sequence[Manifest] = (),
        env_from: Sequence[Manifest] = (),
    ) -> None:
        """Adds the shell's container to the pod, with the mounts and variables that it shares."""
        settings = self.settings
        pod.annotations[f"init.agent-stack/{self.container_name}"] = "s6"
        pod.require_architecture("amd64")
        plain = present(
            LITELLM_BASE_URL=self.site.litellm_url,
            # Frees the port of a session whose client is gone.
            MOSH_SERVER_NETWORK_TMOUT="3600",
        )
        alerts = [pod.secret_variable(*each, optional=True) for each in self._alerts.items()]
        listening = {"tcpSocket": {"port": "ssh"}}
        pod.containers.append(
            present(
                name=self.container_name,
                image=settings.image or DEFAULT_IMAGES[self.container_name],
                ports=[{"name": "ssh", "containerPort": SSH_PORT, "protocol": "TCP"}]
                + [
                    {"name": port, "containerPort": number, "protocol": "UDP"}
                    for port, number in self._mosh.items()
                ],
                env=[*variables(plain), *alerts, *env],
                envFrom=list(env_from),
                volumeMounts=[*self._mounts(pod), *mounts],
                resources=settings.resources.manifest(),
                securityContext=unprivileged(_UID),
                startupProbe=probe(listening, period=10, failures=settings.startup_minutes * 6),
                readinessProbe=probe(listening, period=30),
                livenessProbe=probe(listening, period=60),
            )
        )

    def _mounts(self, pod: Pod) -> list[Manifest]:
        mounts = [
            pod.mount_volume("shell-home", self.home, "/home/agent"),
            # The reconcile command reads the file afresh, so a new tool needs no restart.
            pod.mount_config(
                "shell-inventory",
                self._inventory,
                f"/etc/{self.container_name}",
                restart_on_change=False,
            ),
            *(
                pod.mount_config("shell-memory", self._scripts, folder, file=file, mode=0o755)
                for folder, file in _SCRIPTS
            ),
        ]
        if isinstance(self._keys, DeclaredObject):
            mounts.append(pod.mount_config("shell-ssh-keys", self._keys, _KEYS_FOLDER))
        elif self._keys:
            pod.use_secret(self._keys)
            secret = {"secretName": self._keys.secret, "optional": True, "defaultMode": 0o400}
            mounts.append(
                pod.mount("shell-ssh-keys", {"secret": secret}, _KEYS_FOLDER, readOnly=True)
            )
        if self._profile:
            file = self._profile_file
            mounts.append(
                pod.mount_config("shell-claude-local", self._profile, "/etc/profile.d", file=file)
            )
        return mounts

    def _declare_keys(self) -> DeclaredObject | SecretKey | None:
        keys, name = self.settings.ssh_keys, f"{self.name}-ssh-keys"
        if not keys:
            return None
        if keys.authorized:
            return self.declare_config(name, {_KEYS_FILE: "\n".join(keys.authorized) + "\n"})
        source = SecretSource(
            store=keys.store, property=keys.property, existing=keys.existing, value=keys.value
        )
        # The Secret is required: a pod that starts first would have no keys, and never look again.
        return declare_key(self, name, _KEYS_FILE, source)

    def _declare_alerts(self) -> dict[str, SecretKey]:
        if not (alerts := self.settings.alerts):
            return {}
        # The image has these names built in, wherever it runs.
        sources = {
            "FRANK_C2_TELEGRAM_BOT_TOKEN": alerts.telegram_token,
            "FRANK_C2_TELEGRAM_CHAT_ID": alerts.telegram_chat,
        }
        return declare_secret(self, f"{self.name}-alerts", sources, required=False)

    def _login_commands(self) -> tuple[str, str | None]:
        service, ports = self.settings.service, self.settings.mosh.numbers
        if not service.address:
            forward = f"kubectl -n {self.namespace} port-forward svc/{self.name} {SSH_PORT}:22"
            return f"ssh -p {SSH_PORT} agent@localhost  # beside: {forward}", None
        login = f"agent@{service.address}"
        return f"ssh {login}", f"mosh --port={ports[0]}:{ports[-1]} {login}" if ports else None


def claude_local(models: LocalModels, url: str) -> str:
    """Returns the profile script that defines `claude-local`, with these defaults."""
    defaults = {
        "url": url,
        "model": models.model,
        "small_model": models.small_model or models.model,
    }
    lines = [f"_claude_local_{name}={shlex.quote(value)}\n" for name, value in defaults.items()]
    return "".join(lines) + script("claude-local.sh")
