"""The components in someone else's program."""

import importlib
import re
import shutil
import sys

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


def test_an_output_is_refused_as_a_namespace_since_it_would_garble_the_database_url():
    def program():
        c.Postgres("db", c.PostgresSettings(), namespace=pulumi.Output.from_input("shop"))

    with pytest.raises(c.SettingsError, match="plain text"):
        Rendered(program)


def test_a_copy_under_another_name_gives_the_same_objects(tmp_path, monkeypatch):
    expected, settings = render_stack("frank").objects, settings_of("frank")
    shutil.copytree(ROOT / "components", tmp_path / "vendor/agents")
    monkeypatch.syspath_prepend(tmp_path)
    for name in [name for name in sys.modules if name.startswith(("agent_stack", "components"))]:
        monkeypatch.setitem(sys.modules, name, None)  # Importing the original now fails.
    copy = importlib.import_module("vendor.agents")
    assert Rendered(lambda: copy.deploy(copy.parse_settings(settings))).objects == expected
