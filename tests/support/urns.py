"""The record of frank's URNs. `python -m tests.support.urns` adds new ones, and removes none."""

from stackctl.project.rendering import render
from stackctl.project.stack_files import find_stack
from tests.support.stacks import ROOT

RECORD = ROOT / "tests/frank_urns.txt"


def frank_resources():
    return render(find_stack(None, ROOT / "Pulumi.frank.yaml")).resources


def line_of(resource, urn=None):
    """With the object's place, since a new name or namespace replaces it under any URN."""
    metadata = resource.inputs["metadata"] if resource.is_kubernetes_object else {}
    place = "/".join(filter(None, map(metadata.get, ("namespace", "name"))))
    return f"{urn or resource.urn} {place}".strip()


def lines_of(resource):
    return {line_of(resource, urn) for urn in (resource.urn, *resource.aliases)}


def recorded():
    return set(RECORD.read_text().splitlines())


def lost(record, resources):
    return sorted(record.difference(*map(lines_of, resources)))


def unrecorded(record, resources):
    return sorted(line_of(each) for each in resources if record.isdisjoint(lines_of(each)))


if __name__ == "__main__":
    lines = recorded() | set(map(line_of, frank_resources()))
    RECORD.write_text("".join(f"{line}\n" for line in sorted(lines)))
