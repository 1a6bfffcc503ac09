"""What the review says when webhooks are opened, and when TLS moves to a load balancer."""

import pytest

from tests.support.changes import diff, reasons
from tests.support.stacks import render_minimal

HOST = {"route": {"host": "a.example.test"}}


def routes(routing, **paperclip):
    rendered = render_minimal(routing=routing, paperclip=HOST | paperclip)
    return [it for it in rendered.objects if it["kind"] in ("Ingress", "IngressRoute")]


def traefik(middlewares=("office", "sso"), **paperclip):
    return routes({"traefik": {"middlewares": middlewares, "signOn": "sso"}}, **paperclip)


def test_opening_or_widening_webhooks_is_an_exposure_and_the_reverse_is_not():
    closed, opened = traefik(), traefik(publicWebhooks={})
    wider = traefik(publicWebhooks={"plugins": ["acme"]})
    for old, new in ((closed, opened), (opened, wider)):
        assert "Some requests for a.example.test can skip sso." in reasons(diff(old, new))
        assert diff(new, old).impact == "none"


def test_open_webhooks_do_not_hide_the_loss_of_the_sign_on():
    old, new = traefik(publicWebhooks={}), traefik(publicWebhooks={})
    new[0]["spec"]["routes"][0]["middlewares"].pop()
    assert "Requests for a.example.test can skip sso." in reasons(diff(old, new))


def test_removing_a_stricter_rule_for_one_path_is_an_exposure():
    old, new = traefik(publicWebhooks={}), traefik()
    old[0]["spec"]["routes"][1]["middlewares"].append({"name": "admins"})
    assert "can skip admins" in reasons(diff(old, new))


@pytest.mark.parametrize(("class_name", "is_reported"), [("alb", False), ("nginx", True)])
def test_tls_counts_as_kept_only_if_the_ingress_shows_it(class_name, is_reported):
    routing = {"ingress": {"className": class_name}}
    report = diff(routes(routing), routes(routing | {"tlsTermination": "loadBalancer"}))
    assert ("can skip TLS" in reasons(report)) == is_reported
