"""Prints what programs can rely on, one fact a line: names, flags, ids, JSON keys and URNs.

tests/released-0.1.0.txt is what it prints at commit 837bd5b. To record a release, run this file
with that release's Python, and give it the folder of that release's stack files. It imports by the
released names, as a program written for the release would.
"""

import argparse
import contextlib
import inspect
import io
import json
import sys
import tempfile
from importlib import import_module
from pathlib import Path

# Packages whose `__all__` is promised.
PACKAGES = ("components", "policies", "stackctl.changes")
# What the manual names, and what its examples of a rule and of a check need.
NAMED = {
    "components.core.component": "Declared holds_data shared_by_cluster",
    "components.stack.claims": "Claim claims_of",
    "policies.config": "load_config",
    "policies.fields": "skip_unknown",
    "policies.findings": "Problem",
    "policies.index": "Index Grouping",
    "policies.kinds": "WORKLOADS",
    "policies.pages": "pages",
    "policies.pods.contents": "contents",
    "policies.pods.environment": "Environment",
    "policies.pods.process": "Process container_rule",
    "policies.pods.references": "pod_references",
    "policies.resources": "Workload",
    "policies.rule": "rule stack_rule",
    "stackctl.cli": "main",
    "stackctl.doctor.findings": "Check Finding",
    "stackctl.errors": "BadInput Failure",
    "stackctl.live": "LiveStack",
    "stackctl.toolchain.cache": "ensure",
}
OURS = ("agent_stack", "components", "policies", "stackctl")
# Breaks a rule, waives a rule and replaces a claim, so that every part of a report has an entry.
EDIT = """
  agent-stack:patches:
    PersistentVolumeClaim/paperclip-data: {spec: {storageClassName: other}}
    Deployment/paperclip:
      metadata: {annotations: {waiver.agent-stack/floating-image-tag: for the test}}
      spec:
        strategy: {type: RollingUpdate}
        template: {spec: {containers: [{name: paperclip, image: "paperclip:latest"}]}}
"""


def names():
    exported = {name: import_module(name).__all__ for name in PACKAGES}
    for module, listed in (exported | {key: text.split() for key, text in NAMED.items()}).items():
        for name in listed:
            yield from _members(f"{module}.{name}", getattr(import_module(module), name))


def _members(name, value):
    yield f"name {name}"
    if hasattr(value, "model_fields"):
        yield from (f"name {name}.{field}" for field in value.model_fields)
        required = [key for key, field in value.model_fields.items() if field.is_required()]
        yield f"call {name} needs {' '.join(sorted(required)) or 'nothing'}"
    elif inspect.isfunction(value) or inspect.ismethod(value) or inspect.isclass(value):
        with contextlib.suppress(ValueError):  # An exception class may have no signature.
            yield from _parameters(name, inspect.signature(value).parameters)
    for base in value.__mro__ if inspect.isclass(value) else ():
        if base.__module__.startswith(OURS):
            for member in {*vars(base), *vars(base).get("__annotations__", ())}:
                if not member.startswith(("_", "model_")):
                    yield from _members(f"{name}.{member}", _method(value, member))


def _method(owner, name):
    member = getattr(owner, name, None)
    return None if inspect.isclass(member) or hasattr(member, "model_fields") else member


def _parameters(name, parameters):
    named = [it for it in parameters.values() if it.kind not in (it.VAR_KEYWORD, it.VAR_POSITIONAL)]
    named = [it for it in named if it.name != "self"]
    for position, it in enumerate(named):
        place = "by keyword" if it.kind is it.KEYWORD_ONLY else f"at {position}"
        yield f"call {name} takes {it.name} {place}"
    required = [it.name for it in named if it.default is it.empty]
    yield f"call {name} needs {' '.join(required) or 'nothing'}"


def flags():
    cli = import_module("stackctl.cli")
    for command in cli.COMMANDS:
        (commands,) = cli.build_parser(command)._subparsers._group_actions
        yield from _flags(command, commands.choices[command])


def _flags(command, parser):
    yield f"command {command}"
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name, inner in action.choices.items():
                yield from _flags(f"{command} {name}", inner)
        elif not isinstance(action, argparse._HelpAction):
            for flag in action.option_strings or ["ARGUMENT"]:
                for choice in action.choices or ["" if action.nargs == 0 else "VALUE"]:
                    yield f"command {command} {flag} {choice}".strip()


def ids():
    yield from (f"rule {name}" for name in import_module("policies.rules").RULES)
    yield from (f"check {it.id}" for it in import_module("stackctl.doctor.checks").CHECKS)


def reports(stack_files):
    dev = stack_files / "Pulumi.dev.yaml"
    with tempfile.TemporaryDirectory() as folder:
        edited = Path(folder, dev.name)
        edited.write_text(dev.read_text() + EDIT)
        for form in ("json", "sarif"):
            report = _stackctl("check", "--config", edited, "--format", form)
            yield from _keys(f"check {form} ", report)
        report = _stackctl("diff", dev, edited, "--format", "json", "--accept", "A/b@0123456789")
        yield from _keys("diff json ", report)
        yield from (f"token {it['token']}" for it in report["blockers"])
    finding = import_module("stackctl.doctor.findings").Finding("a", "b", "failed", "c", "d")
    report = import_module("stackctl.doctor.report").FORMATS["json"]([finding])
    yield from _keys("doctor json ", json.loads(report))


def _stackctl(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        import_module("stackctl.cli").main([str(it) for it in arguments])
    return json.loads(printed.getvalue())


def _keys(path, value):
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _keys(f"{path}.{key}", item)
    elif isinstance(value, list) and value:
        for item in value:
            yield from _keys(f"{path}[]", item)
    else:
        yield f"key {path} {type(value).__name__}"


def stacks(stack_files):
    """Yields each stack's URNs and outputs, and the attributes that its components have."""
    component, built = import_module("components").Component, []
    build = component.__init__

    def record(self, *arguments, **options):
        built.append(self)
        build(self, *arguments, **options)

    component.__init__ = record
    for file in stack_files.glob("Pulumi.*.yaml"):
        found = import_module("stackctl.stacks").find_stack(None, file)
        rendering = import_module("stackctl.program").render(found)
        yield from (it.urn for it in rendering.resources)
        yield from (f"output {found.name} {name}" for name in rendering.outputs)
    for each in built:
        for name, value in vars(each).items():
            if not name.startswith("_"):
                plain = " text" if isinstance(value, str) else ""
                yield f"attribute {type(each).__name__}.{name}{plain}"


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    print(*sorted({*names(), *flags(), *ids(), *reports(folder), *stacks(folder)}), sep="\n")
