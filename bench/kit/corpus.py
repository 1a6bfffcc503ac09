"""Generated manifests of a healthy cluster. The seed is fixed, so every run reads the same."""

import json
import random
import re
import textwrap
from pathlib import Path
from string import Template

_SEED = 20
_APPS_IN_REPOSITORY = 36  # With 11 files each, and 4 shared ones.
_OBJECTS_PER_APP = 10
_VOCABULARY = """
    the a of to is and when so until because not only pod node volume claim restart rollout cache
    queue index backup route token limit memory probe upstream worker replica timeout retry it
    keeps needs waits fails holds reads after before every 30s 5 0.75 v2 (see above) don't
"""
_WORDS = _VOCABULARY.split()
_NAMES = ("wiki", "mail", "chat", "photos", "search", "billing", "notes", "forge", "metrics")


def write_repository(folder: Path) -> Path:
    """Writes 400 files like a real repository's, with comments, scripts and chart values."""
    writer = _Writer()
    files = {}
    for number in range(_APPS_IN_REPOSITORY):
        for text in writer.app(number, script_lines=writer.random.randint(40, 540)):
            files[f"apps/{number}/manifests/{_kind(text)}.yaml"] = writer.comment() + text
        files[f"apps/{number}/values.yaml"] = writer.values()
    files |= {f"cluster/{_kind(text)}.yaml": text for text in writer.shared()}
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def write_objects(file: Path, count: int) -> Path:
    """Writes `count` objects to one file, as `helm template` or `kustomize build` would."""
    writer = _Writer()
    apps = (writer.app(number, script_lines=6) for number in range(count // _OBJECTS_PER_APP))
    file.write_text("".join(f"---\n{text}" for app in apps for text in app))
    return file


def _documents(template: str, **values: object) -> list[str]:
    text = (Path(__file__).with_name("templates") / f"{template}.yaml.in").read_text()
    return Template(text).substitute(values).split("---\n")


def _kind(text: str) -> str:
    return str(re.findall(r"(?m)^kind: (\w+)", text)[0]).lower()


class _Writer:
    def __init__(self) -> None:
        self.random = random.Random(_SEED)

    def app(self, number: int, script_lines: int) -> list[str]:
        pick = self.random.randint
        return _documents(
            "objects",
            app=f"{self.random.choice(_NAMES)}-{number}",
            checksum=self.random.randbytes(32).hex(),
            port=self.random.choice((3000, 8000, 8080, 9090)),
            remark=self._sentence(),
            script=textwrap.indent(self._script(script_lines), " " * 4),
            size=pick(1, 50),
            version=f"{pick(0, 4)}.{pick(0, 30)}.{pick(0, 9)}",
        )

    def shared(self) -> list[str]:
        """Returns the cluster-wide objects, which include a large CRD and a large dashboard."""
        properties = "\n".join(
            f"option{number}:\n  type: string\n  description: |-\n"
            + textwrap.indent(self._paragraph(4), " " * 4)
            for number in range(500)
        )
        panels = [
            {
                "id": number,
                "title": self._sentence(),
                "gridPos": {"h": 8, "w": 12, "x": 0, "y": 8 * number},
                "targets": [{"expr": f'rate(requests_total{{shard="{number}"}}[5m])'}],
            }
            for number in range(400)
        ]
        return _documents(
            "shared",
            properties=textwrap.indent(properties, " " * 16),
            dashboard=textwrap.indent(json.dumps({"panels": panels}, indent=2), " " * 4),
        )

    def comment(self, most_lines: int = 40) -> str:
        return textwrap.indent(self._paragraph(self.random.randint(1, most_lines)), "# ") + "\n"

    def values(self) -> str:
        return "".join(
            f"{self.comment(5)}part{number}:\n  enabled: true\n  replicas: {number % 3}\n"
            "  resources:\n    limits:\n      memory: 512Mi\n  tolerations: []\n\n"
            for number in range(self.random.randint(10, 130))
        )

    def _script(self, lines: int) -> str:
        shapes = (
            "# {}",
            'echo "{}" >&2',
            '[ -n "${{TOKEN}}" ] || fail "{}"',
            'if ! grep -q "{}" /data/state; then sleep 0.5; fi',
        )
        body = (self.random.choice(shapes).format(self._sentence()) for _ in range(lines))
        return "\n".join(["#!/bin/sh", *body])

    def _paragraph(self, lines: int) -> str:
        return "\n".join(self._sentence() for _ in range(lines))

    def _sentence(self) -> str:
        words = self.random.choices(_WORDS, k=self.random.randint(6, 16))
        return f"{' '.join(words).capitalize()}."
