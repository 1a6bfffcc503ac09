"""Derives an application's NetworkPolicies from its pod, its Services and the URLs that it
calls."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import pulumi

from ..backup import Backup
from ..component import DeclaredObject, NamespacedComponent, require_plain
from ..core.manifests import Manifest
from ..core.outputs import TextInput, derive, outputs_in
from ..core.problems import InvalidSetting, raise_if_any
from ..patched_pod import PatchedPod
from ..pod import Pod
from ..postgres import Postgres
from ..postgres.component import URL_VARIABLE, url_in
from ..postgres.flavours import PORT as DATABASE_PORT
from ..route import Route
from ..site import Site
from ..site.network import NAME, NetworkPolicySettings, Peer
from . import places
from .rules import TrafficRule, network_policy, ports, rule_for, selection
from .settings import Access

Calls = Mapping[str, TextInput]
"""The URLs that a pod calls, each under the setting that can locate it: `litellm` or `uploads`."""

_SAY_WHERE = "say where it is, as {namespace: NAME, labels: {...}} or {network: CIDR}"


class NetworkPolicies(NamespacedComponent):
    """Default-deny policies for an application's pod, its database and its backup pods.

    The first of `services` is the web UI's. `calls` holds the URLs that `pod` calls, each under the
    name of the setting that can say where it leads: `litellm` or `uploads`. With `owns_namespace`,
    every other pod in the namespace is cut off too. Paperclip and Ruflo declare this themselves
    when `site.network_policies` is set.

    Example:
        database = Postgres("db", PostgresSettings(), namespace="wiki")
        NetworkPolicies(
            "db",
            NetworkPolicySettings(),
            namespace="wiki",
            pod=database.pod,
            services=[database.service],
            access=Access(clients=(Peer(namespace="reports"),), internet=False),
        )
    """

    def __init__(
        self,
        name: str,
        settings: NetworkPolicySettings,
        *,
        namespace: str,
        pod: Pod,
        services: Sequence[DeclaredObject],
        access: Access | None = None,
        calls: Calls | None = None,
        route: Route | None = None,
        database: Postgres | None = None,
        backup: Backup | None = None,
        owns_namespace: bool = False,
        site: Site | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        super().__init__("NetworkPolicies", name, namespace, site, opts)
        require_plain(name, owns_namespace=owns_namespace)
        self.settings = settings
        self._problems: list[InvalidSetting] = []
        self._pod, self._access = self._on_pod_network(pod.patched), access or Access()
        labels = self._pod.selector(pod.labels)

        shared = [*self._to_dns(), *self._to_database(database)]
        self.router = self._router(route) if route else None
        """The peer that serves the route, if there is a route."""
        clients = [*filter(None, [self.router]), *self._access.clients]
        ingress = [
            *(_through(services[0], self._pod, client) for client in clients),
            *self._from_load_balancers(services),
            *self._from_host_ports(),
        ]
        changes = self._pod.changed_variables() if calls else []
        # An Output may be a secret, so a message must not quote it.
        self._may_quote = not outputs_in([calls, changes])
        egress = self._egress(shared, self._to_destinations, calls or {}, changes)
        policies = [network_policy(name, namespace, labels, ingress, egress)]
        if backup:
            egress = self._egress(
                shared, self._to_backup_stores, backup.store_urls, backup.settings.url
            )
            policies.append(network_policy(backup.name, namespace, backup.labels, egress=egress))
        if database and not database.settings.external:
            users = [labels, backup.labels] if backup else [labels]
            policies.append(self._into_database(database, users))
        raise_if_any(self._problems)

        allowances = [self.declare(policy).resource for policy in policies]
        if owns_namespace and self._access.deny_other_pods:
            # The default deny comes last, or it would cut running pods off for a moment.
            self.declare(network_policy(f"{name}-default-deny", namespace, {}), needs=allowances)
        self.register_outputs({})

    def _egress(
        self,
        shared: list[TrafficRule],
        rules_for: Callable[..., Iterator[TrafficRule]],
        *urls: object,
    ) -> list[TrafficRule] | pulumi.Output[list[TrafficRule]]:
        """Returns a policy's egress rules. How many there are depends on the URLs' values."""
        is_deferred = bool(outputs_in(urls))

        def rules(*known: object) -> list[TrafficRule]:
            found = [*shared, *rules_for(*known)]
            if is_deferred:  # The constructor has returned, and can no longer raise them.
                raise_if_any(self._problems)
            return found

        return derive(rules, *urls)

    def _router(self, route: Route) -> Peer | None:
        if self.settings.router:
            return self.settings.router
        if (traefik := route.routing.traefik) and traefik.namespace:
            return Peer(namespace=traefik.namespace, labels={NAME: "traefik"})
        self._ask_for("router", "the route does not show which pods serve it")
        return None

    def _from_load_balancers(self, services: Sequence[DeclaredObject]) -> Iterator[TrafficRule]:
        for service in services:
            spec = service.manifest["spec"]
            if spec.get("type") not in ("LoadBalancer", "NodePort") and not spec.get("externalIPs"):
                continue
            ranges = spec.get("loadBalancerSourceRanges") or ("0.0.0.0/0", "::/0")
            clients = [{"ipBlock": {"cidr": each}} for each in ranges]
            # Without `Local`, the source may be a node, which on Cilium no ipBlock matches.
            keeps_source = spec.get("externalTrafficPolicy") == "Local"
            yield TrafficRule(
                clients if keeps_source else None, self._pod.ports_behind(service.manifest)
            )

    def _from_host_ports(self) -> Iterator[TrafficRule]:
        for container in self._pod.containers:
            for port in container.get("ports", ()):
                if port.get("hostPort"):
                    yield TrafficRule(
                        None, ports([port["containerPort"]], port.get("protocol", "TCP"))
                    )

    def _into_database(self, database: Postgres, clients: Sequence[Mapping[str, str]]) -> Manifest:
        pod = self._on_pod_network(database.pod.patched)
        peers = [Peer(namespace=self.namespace, labels=dict(each)) for each in clients]
        ingress = [_through(database.service, pod, peer) for peer in peers]
        ingress.append(_through(database.metrics_service, pod, self.settings.prometheus))
        return network_policy(database.name, self.namespace, pod.selector(database.labels), ingress)

    def _on_pod_network(self, pod: PatchedPod) -> PatchedPod:
        if pod.spec.get("hostNetwork"):
            cause = "network policies do not apply to a pod with hostNetwork: remove one of them"
            self._problems.append(pod.problem(cause))
        return pod

    def _to_dns(self) -> Iterator[TrafficRule]:
        for resolver in self.settings.dns:
            numbers = resolver.on(53).ports
            yield TrafficRule(selection(resolver), ports(numbers, "UDP") + ports(numbers, "TCP"))

    def _to_database(self, database: Postgres | None) -> Iterator[TrafficRule]:
        if not database:
            return
        url = url_in(self._pod) if places.has_address(url_in(self._pod)) else None
        if not database.settings.external:
            pod = database.pod.patched
            peer = Peer(namespace=self.namespace, labels=pod.selector(database.labels))
            yield _through(database.service, pod, peer)
            before = self._pod.unpatched.variable(URL_VARIABLE)
            is_unpatched = self._pod.variable(URL_VARIABLE) == before
            if is_unpatched or (url and places.names_service(url, database.name, self.namespace)):
                return
        if self.settings.database:
            yield rule_for(self.settings.database.on(places.port_of(url) if url else DATABASE_PORT))
        elif database.settings.external:
            self._ask_for("database", "an external database's address is inside its Secret")
        elif url and (place := places.locate(url, self.namespace)):
            yield rule_for(place)
        else:
            self._ask_for("database", f"a patch changes {URL_VARIABLE}")

    def _to_destinations(
        self, calls: Mapping[str, str | None], changes: list[tuple[str, str]]
    ) -> Iterator[TrafficRule]:
        for setting, original in calls.items():
            if original is None:
                continue
            for url in _with_replacements(original, changes):
                if not places.has_address(url):
                    yield from self._to_unreadable(setting)
                elif places.has_address(original) and places.host_of(url) == places.host_of(
                    original
                ):
                    yield from self._to_configured(setting, url)
                else:
                    yield from self._to_patched(setting, url)
        yield from map(rule_for, self._access.destinations)
        if self._access.internet:
            yield TrafficRule(places.internet(self.settings.private_networks))

    def _to_configured(self, setting: str, url: str) -> Iterator[TrafficRule]:
        """Yields the rule for a URL from the settings, unless the rule for the internet covers
        it."""
        if peer := self._place(getattr(self.settings, setting), url):
            yield rule_for(peer)
        elif reason := self._why_blocked(url):
            self._ask_for(setting, reason)
        elif places.port_of(url) != 443 and (service := places.possible_namespace(url)):
            home = f"the namespace {service.namespace}" if self._may_quote else "the cluster"
            cause = (
                f"{self._shown(url)} is taken to be on the internet. If it is a Service in "
                f"{home}, {_SAY_WHERE}"
            )
            pulumi.log.warn(str(InvalidSetting(("networkPolicies", setting), cause)))

    def _to_patched(self, setting: str, url: str) -> Iterator[TrafficRule]:
        """Yields the rule for a URL that a patch has pointed at another host than the settings'."""
        if peer := places.locate(url, self.namespace):
            yield rule_for(peer)
        elif (reason := self._why_blocked(url)) and not self._access.destinations:
            place = (self.name, "network", "destinations")
            problem = InvalidSetting(place, f"a patch's address {reason}: {_SAY_WHERE}")
            # The setting's peer may happen to cover this host too.
            if getattr(self.settings, setting):
                pulumi.log.warn(str(problem))
            else:
                self._problems.append(problem)

    def _why_blocked(self, url: str) -> str | None:
        if not places.looks_public(url):
            return f"{self._shown(url)} seems to lead to a private address"
        if not self._access.internet:
            return f"{self._shown(url)} is on the internet, which is closed"
        return None

    def _shown(self, url: str) -> str:
        return places.address_of(url) if self._may_quote else "its URL"

    def _to_backup_stores(self, urls: list[str], endpoint: str) -> Iterator[TrafficRule]:
        hosts = {places.host_of(url) for url in urls if places.has_address(url)}
        # `networkPolicies.backup` locates the endpoint, or what patches have replaced it with.
        placed = hosts & {places.host_of(endpoint)} or hosts
        for url in urls:
            if not places.has_address(url):
                yield from self._to_unreadable("backup")
            elif peer := self._place(
                self.settings.backup if places.host_of(url) in placed else None, url
            ):
                yield rule_for(peer)
            else:
                # No agent runs in these pods, so the name may lead to a pod or to a private
                # address. Both need a rule, since on Cilium no address matches a pod.
                if peer := places.possible_namespace(url):
                    yield rule_for(peer)
                yield TrafficRule(places.any_address_but_metadata(), ports([places.port_of(url)]))

    def _to_unreadable(self, setting: str) -> Iterator[TrafficRule]:
        """Yields the rule for a patched URL that shows no host, which only the setting can
        locate."""
        if peer := getattr(self.settings, setting):
            yield rule_for(peer)
        else:
            self._ask_for(setting, "a patch gives it a URL that shows no address")

    def _place(self, given: Peer | None, url: str) -> Peer | None:
        """Returns the peer that the settings give for a URL, or else the one that the URL shows."""
        if not given:
            return places.locate(url, self.namespace)
        # A pod's port need not be the one in the URL.
        return given if given.namespace else given.on(places.port_of(url))

    def _ask_for(self, setting: str, reason: str) -> None:
        """Records the error that this key of `networkPolicies` must be set."""
        problem = InvalidSetting(("networkPolicies", setting), f"{reason}: {_SAY_WHERE}")
        if problem not in self._problems:
            self._problems.append(problem)


def _with_replacements(url: str, changes: list[tuple[str, str]]) -> list[str]:
    """Returns the URL, and each other value that a patch gives to a variable that held it."""
    new = [new for old, new in changes if old.startswith(url) and new and not new.startswith(url)]
    return list(dict.fromkeys([url, *new]))


def _through(service: DeclaredObject, pod: PatchedPod, peer: Peer) -> TrafficRule:
    """Returns the rule for a peer, by default on the pod's ports that the Service sends to."""
    return rule_for(peer.on(*(each["port"] for each in pod.ports_behind(service.manifest))))
