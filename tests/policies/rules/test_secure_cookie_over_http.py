import pytest

from tests.policies.images import RUFLO
from tests.policies.networking import RuleUnderTest
from tests.policies.wiring import HOST, in_front, ingress, paperclip, whole

rule = RuleUnderTest("secure-cookie-over-http")

SECURE = paperclip(PAPERCLIP_PUBLIC_URL=f"https://{HOST}")
BALANCER = in_front(type="LoadBalancer")
ALB_TARGETS = "alb.ingress.kubernetes.io/target-type"


def ruflo(*sources, **variables):
    return paperclip(*sources, image=RUFLO, PORT="3100", **variables)


@pytest.mark.parametrize(
    ("server", "verdict"),
    [
        (SECURE, "warning"),
        (paperclip(PAPERCLIP_PUBLIC_URL=f"http://{HOST}"), "pass"),
        (paperclip(), "pass"),
        (ruflo(), "warning"),
        (ruflo(COOKIE_SECURE="true", ALLOW_INSECURE_COOKIES="true"), "warning"),
        (ruflo(COOKIE_SECURE="false"), "pass"),
        (ruflo(ALLOW_INSECURE_COOKIES="true"), "pass"),
        (ruflo(whole(name="unseen")), "pass"),
    ],
)
def test_only_a_secure_cookie_beside_a_route_is_reported(server, verdict):
    assert (rule(server, BALANCER, ingress()), rule(server, BALANCER)) == (verdict, "pass")


@pytest.mark.parametrize(
    ("service", "verdict"),
    [
        (in_front(), "pass"),
        (in_front(type="NodePort"), "warning"),
        (in_front(externalIPs=["192.0.2.1"]), "warning"),
        (
            in_front(
                type="LoadBalancer",
                annotations={"service.beta.kubernetes.io/aws-load-balancer-ssl-cert": "arn"},
            ),
            "pass",
        ),
    ],
)
def test_an_address_outside_the_cluster_is_plain_unless_it_has_a_certificate(service, verdict):
    assert rule(SECURE, service, ingress()) == verdict


@pytest.mark.parametrize(("targets", "verdict"), [("instance", "pass"), ("ip", "warning")])
def test_a_node_port_that_the_routes_load_balancer_needs_is_not_reported(targets, verdict):
    route = ingress()
    route["metadata"]["annotations"] = {ALB_TARGETS: targets}
    assert rule(SECURE, in_front(type="NodePort"), route) == verdict
