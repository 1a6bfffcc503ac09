"""The components in someone else's program."""

import importlib
import inspect
import re
import shutil
import sys
import textwrap

import pulumi
import pytest

from agent_stack import components as c
from tests.support.stacks import ROOT, Rendered, by_name, render_stack, settings_of


def test_the_documented_workload_gets_recreate_a_database_and_a_shell():
    page = (ROOT / "docs/components.md").read_text().partition("## A workload of your own")[2]
    source = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    rendered = Rendered(lambda: exec(source, {}))
    wiki = "Deployment/wiki"
    assert rendered[wiki]["spec"]["strategy"] == {"type": "Recreate"}
    assert "DATABASE_URL" in by_name(rendered.container(wiki, "wiki")["env"])
    assert "pages" in by_name(rendered.container(wiki, "ruflo-shell")["volumeMounts"])
    assert rendered.waits_for(wiki) >= {
        "PersistentVolumeClaim/wiki-pages",
        "StatefulSet/wiki-db-postgresql",
    }


def test_ruflo_works_alone_with_no_store():
    settings = c.RufloSettings(llm=c.RufloLlm(key=c.IssuedSecret(existing="litellm")))
    rendered = Rendered(lambda: c.Ruflo("chat", settings, site=c.Site(litellm_url="http://llm")))
    for name in ("ruflo", "ruflo-shell"):
        key = by_name(rendered.container("Deployment/chat", name)["env"])["OPENAI_API_KEY"]
        assert key["valueFrom"]["secretKeyRef"] == {"name": "litellm", "key": "OPENAI_API_KEY"}


def test_every_export_has_a_docstring_of_its_own():
    def is_documented(name):
        text = getattr(c, name).__doc__
        return text and not text.startswith(f"{name}(")  # A dataclass makes up one like that.

    assert [name for name in c.__all__ if not is_documented(name)] == []


COMPONENTS = [
    each for each in vars(c).values() if isinstance(each, type) and issubclass(each, c.Component)
]


@pytest.mark.parametrize("component", COMPONENTS)
def test_the_example_in_a_components_docstring_declares_it(component):
    example = textwrap.dedent(inspect.getdoc(component).partition("Example:\n")[2])
    rendered = Rendered(lambda: exec(example, {**vars(c), "pulumi": pulumi}))
    kind = "Greeting" if component is c.Component else component.__name__
    assert any(each.type.endswith(f":index:{kind}") for each in rendered.resources)
    assert rendered.objects


def test_the_documented_outputs_reach_the_objects():
    page = (ROOT / "docs/components.md").read_text().partition("## Outputs")[2]
    source = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]

    def program():
        values = {"name": "example.test", "bucket": "saved", "repo_digest": "paperclip:1"}
        made = pulumi.CustomResource("test:index:Thing", "thing", values)
        exec(source, dict.fromkeys(("zone", "bucket", "image"), made))

    rendered = Rendered(program)
    assert rendered.outputs == {"url": "https://paperclip.example.test"}
    assert rendered.container("Deployment/paperclip", "paperclip")["image"] == "paperclip:1"
    assert rendered["ConfigMap/paperclip-config"]["data"]["PAPERCLIP_STORAGE_S3_BUCKET"] == "saved"


def test_a_copy_under_another_name_gives_the_same_objects(tmp_path, monkeypatch):
    expected, settings = render_stack("frank").objects, settings_of("frank")
    shutil.copytree(ROOT / "components", tmp_path / "vendor/agents")
    monkeypatch.syspath_prepend(tmp_path)
    for name in [name for name in sys.modules if name.startswith(("agent_stack", "components"))]:
        monkeypatch.setitem(sys.modules, name, None)  # Importing the original now fails.
    copy = importlib.import_module("vendor.agents")
    assert Rendered(lambda: copy.deploy(copy.parse_settings(settings))).objects == expected
