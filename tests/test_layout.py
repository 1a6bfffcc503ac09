"""Imports run one way, as docs/architecture.md draws them, and every export explains itself."""

import ast
import graphlib
import inspect
from functools import cache
from importlib import import_module
from importlib.util import resolve_name

import pytest

from tests.support.stacks import ROOT

FEATURES = {
    "actions",
    "adoption",
    "backend",
    "backups",
    "ci",
    "deploy",
    "doctor",
    "init",
    "sandbox",
}
# A part of stackctl may import the parts on the lines above its own.
LAYERS = [
    {"errors"},
    {"terminal"},
    {"manifests", "toolchain"},
    {"project"},
    {"findings"},
    {"changes", "live"},
    FEATURES,
    {"maintenance"},
    {"commands"},
    {"cli"},
    {"__main__"},
]
LAYER_OF = {f"stackctl.{part}": level for level, parts in enumerate(LAYERS) for part in parts}


@cache
def imports():
    """Maps each module to all that it imports, inside functions and for type checking too."""
    files = {
        ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
        for folder in ("components", "policies", "stackctl")
        for path in (ROOT / folder).rglob("*.py")
    }
    return {module: set(imported_by(module, files)) for module in files}


def imported_by(module, files):
    package = module if files[module].stem == "__init__" else module.rpartition(".")[0]
    for node in ast.walk(ast.parse(files[module].read_text())):
        if isinstance(node, ast.Import):
            yield from (f"absolute.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield f"absolute.{node.module}"
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                yield name if (name := f"{source}.{alias.name}") in files else source


def is_in(module, *packages):
    return any(f"{module}.".startswith(f"{package}.") for package in packages)


def imports_of(package):
    found = [(it, name) for it, names in imports().items() if is_in(it, package) for name in names]
    assert found
    return found


@pytest.mark.parametrize(
    ("package", "forbidden"),
    [
        ("components", "agent_stack components policies stackctl"),
        ("policies", "agent_stack components policies stackctl pulumi_kubernetes"),
        ("policies.kube", "pulumi pulumi_policy"),
        ("policies.rules", "pulumi pulumi_policy"),
        # A user's project may have folders called components and policies.
        ("stackctl", "components policies stackctl tests bench"),
    ],
)
def test_a_package_imports_nothing_forbidden_by_its_absolute_name(package, forbidden):
    names = [f"absolute.{name}" for name in forbidden.split()]
    assert [each for each in imports_of(package) if is_in(each[1], *names)] == []


@pytest.mark.parametrize("core", ["components.core", "policies.kube"])
def test_a_core_imports_nothing_from_the_package_around_it(core):
    assert [each for each in imports_of(core) if not is_in(each[1], core, "absolute")] == []


def part_of(module):
    return ".".join(module.split(".")[:2])


def test_every_part_of_stackctl_has_a_layer():
    parts = {part_of(module) for module in imports() if module.startswith("stackctl.")}
    assert parts == set(LAYER_OF)


def test_a_part_of_stackctl_imports_only_lower_layers():
    assert [
        (module, name)
        for module, name in imports_of("stackctl")
        if name.startswith("stackctl.")
        and part_of(name) != part_of(module)
        and LAYER_OF[part_of(name)] >= LAYER_OF[part_of(module)]
    ] == []


def test_no_modules_import_each_other_in_a_circle():
    graphlib.TopologicalSorter(imports()).prepare()


@pytest.mark.parametrize(
    "name", ["agent_stack.components", "agent_stack.policies", "stackctl.changes"]
)
def test_every_exported_class_and_function_has_a_docstring_of_its_own(name):
    exports = [getattr(import_module(name), each) for each in import_module(name).__all__]
    defined = [it for it in exports if inspect.isclass(it) or inspect.isfunction(it)]
    assert defined
    # From the source, since dataclasses and named tuples make one up.
    nodes = [ast.parse(inspect.getsource(it)).body[0] for it in defined]
    assert [node.name for node in nodes if not ast.get_docstring(node)] == []
