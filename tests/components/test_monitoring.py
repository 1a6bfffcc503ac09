"""The rendered alerts, evaluated by the real promtool on the cases in alert_cases.yaml."""

import re
import subprocess
from pathlib import Path

import pytest
import yaml

from agent_stack.components import SettingsError
from stackctl.toolchain.cache import ensure
from tests.support.stacks import ROOT, render_settings, render_stack, settings_of
from tests.support.tools import PROMTOOL

CASES = yaml.safe_load(Path(__file__).with_name("alert_cases.yaml").read_text())


def rules(rendered=None, application="paperclip"):
    (group,) = (rendered or render_stack("production"))[f"PrometheusRule/{application}"]["spec"][
        "groups"
    ]
    return {rule["alert"]: rule for rule in group["rules"]}


def unit_test(rule, title, case):
    """In promtool's format. `fires` holds the labels that the query adds to the rule's own."""
    expected = []
    if (labels := case.get("fires")) is not None:
        annotations = {
            key: re.sub(r"{{ \$labels\.(\w+) }}", lambda found: labels[found[1]], text)
            for key, text in rule["annotations"].items()
        }
        expected = [{"exp_labels": rule["labels"] | labels, "exp_annotations": annotations}]
    return {
        "name": title,
        "interval": "1m",
        "input_series": [{"series": name, "values": it} for name, it in case["series"].items()],
        "alert_rule_test": [
            {"eval_time": case["at"], "alertname": rule["alert"], "exp_alerts": expected}
        ],
    }


@pytest.mark.slow
@pytest.mark.parametrize("alert", CASES)
def test_it_fires_when_it_should_and_only_then(alert, tmp_path):
    rule = rules()[alert]
    tests = [unit_test(rule, title, case) for title, case in CASES[alert].items()]
    (tmp_path / "rules.yaml").write_text(
        yaml.safe_dump({"groups": [{"name": "a", "rules": [rule]}]})
    )
    (tmp_path / "tests.yaml").write_text(
        yaml.safe_dump({"rule_files": ["rules.yaml"], "tests": tests})
    )
    command = [ensure(PROMTOOL) / "promtool", "test", "rules", "tests.yaml"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_every_alert_has_a_case_that_fires_and_one_that_does_not():
    assert CASES.keys() == rules().keys()
    for cases in CASES.values():
        assert {"fires" in case for case in cases.values()} == {True, False}


def test_every_alert_links_its_section_of_the_runbook():
    base = settings_of("production")["monitoring"]["runbookUrl"]
    headings = re.findall(r"^### (.+)", (ROOT / "docs/monitoring.md").read_text(), re.MULTILINE)
    links = [rule["annotations"]["runbook_url"] for rule in rules().values()]
    assert sorted(links) == sorted(f"{base}#{heading.lower()}" for heading in headings)


def test_prometheus_finds_the_monitor_and_the_monitor_finds_only_the_exporter():
    rendered = render_stack("production")
    (name,) = rendered.names("ServiceMonitor")
    monitor = rendered[f"ServiceMonitor/{name}"]
    for obj in (monitor, rendered["PrometheusRule/ruflo"]):
        assert obj["metadata"]["labels"] == {"release": "kube-prometheus-stack"}
    wanted = monitor["spec"]["selector"]["matchLabels"].items()
    (service,) = (
        obj
        for obj in rendered.objects
        if obj["kind"] == "Service" and obj["metadata"].get("labels", {}).items() >= wanted
    )
    assert [it["port"] for it in monitor["spec"]["endpoints"]] == [
        it["name"] for it in service["spec"]["ports"]
    ]
    assert f'service="{service["metadata"]["name"]}"' in rules()["AgentStackDatabaseDown"]["expr"]


def test_nothing_alerts_on_what_the_stack_does_not_have():
    external = {"database": {"external": {"secret": "db"}}, "secrets": None}
    settings = settings_of("production", paperclip=external, backup=None, networkPolicies=None)
    rendered = render_settings(settings)
    assert rules().keys() - rules(rendered).keys() == {
        "AgentStackBackupStale",
        "AgentStackDatabaseDown",
        "AgentStackOptionalSecretNotSyncing",
    }
    assert rendered.names("ServiceMonitor") == []


def test_each_application_watches_its_own_claims():
    query = rules(application="ruflo")["AgentStackVolumeFilling"]["expr"]
    assert '=~"ruflo-data|ruflo-workspace|ruflo-shell-home"' in query


def stale_after(schedule, **monitoring):
    changes = {"backup": {"schedule": schedule}, "monitoring": monitoring, "ruflo": None}
    rule = rules(render_settings(settings_of("production", **changes)))["AgentStackBackupStale"]
    return int(re.search(r"< (\d+) \* 3600", rule["expr"])[1])


@pytest.mark.parametrize(
    ("schedule", "hours"),
    [
        ("*/30 * * * *", 1),
        ("0 3,15 ? * *", 24),
        ("0 3 * * MON-FRI", 168),
        ("@weekly", 168),
        ("0 3 1 * *", 744),
    ],
)
def test_the_age_of_a_stale_backup_follows_the_schedule_and_the_timeout(schedule, hours):
    assert stale_after(schedule) == hours + 4


@pytest.mark.parametrize("schedule", ["0 3 31 * *", "0 3 1 */3 *"])
def test_a_schedule_that_may_skip_a_month_needs_the_age_set(schedule):
    with pytest.raises(SettingsError, match=r"monitoring\.backupMaxAgeHours: required"):
        stale_after(schedule)
    assert stale_after(schedule, backupMaxAgeHours=2300) == 2300
