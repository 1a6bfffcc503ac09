"""The API server validates every custom kind that a component emits, so a wrong field fails."""

import copy
import json
import re

import pytest

from tests.support.crds import PROJECTS
from tests.support.stacks import ROOT, render_minimal, render_settings, render_stack, settings_of

BUILT_IN_GROUPS = {"networking.k8s.io", "rbac.authorization.k8s.io", "storage.k8s.io"}
USER_HEADER = {
    "routing": {"traefik": {"signOn": "single-sign-on@file"}},
    "ruflo": {"userHeader": "X-Email"},
}


def is_custom(api_version):
    group = api_version.partition("/")[0]
    return "." in group and group not in BUILT_IN_GROUPS


@pytest.fixture(scope="module")
def examples():
    """One rendered object of each custom kind, in each API version that is emitted."""
    route = {"host": "paperclip.example.com", "via": {"gateway": {"name": "public"}}}
    renders = [
        render_stack("frank"),
        render_stack("production"),
        render_minimal(paperclip={"route": route}),
        render_settings(settings_of("production", **USER_HEADER)),
    ]
    objects = [obj for rendered in renders for obj in rendered.objects]
    return {(it["apiVersion"], it["kind"]): it for it in objects if is_custom(it["apiVersion"])}


def test_the_examples_cover_every_custom_api_in_the_components_and_every_strict_crd(examples):
    source = "".join(file.read_text() for file in (ROOT / "components").rglob("*.py"))
    written = set(filter(is_custom, re.findall(r'"([a-z0-9.-]+/v\d\w*)"', source)))
    assert {api_version for api_version, _ in examples} == written
    assert len({kind for _, kind in examples}) == sum(len(each.crds) for each in PROJECTS)


def test_each_kind_is_accepted_as_rendered_and_refused_with_a_misspelt_field(sandbox, examples):
    def create(objects):
        objects = [obj | {"metadata": {"generateName": "example-"}} for obj in objects]
        # Not as a List, which kubectl validates by itself without asking the server.
        documents = "\n".join(map(json.dumps, objects))
        options = ["--dry-run=server", "--validate=strict", "-f-"]
        return sandbox.kubectl("create", *options, input=documents, check=False)

    accepted = create(examples.values())
    assert len(accepted.stdout.splitlines()) == len(examples), accepted.stderr

    misspelt = copy.deepcopy(list(examples.values()))
    for obj in misspelt:
        field = next(iter(obj["spec"]))
        obj["spec"][f"{field}x"] = obj["spec"][field]
    refused = create(misspelt)
    assert refused.stdout == ""
    assert len(re.findall(r'unknown field "spec\.\w+x"', refused.stderr)) == len(examples)
