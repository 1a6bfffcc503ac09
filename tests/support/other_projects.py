"""Pulumi projects that are not this one, each as the files to write."""

import subprocess
import textwrap

from tests.support.manifests import write

HEADER = """\
import pulumi
import pulumi_kubernetes as k8s
from pulumi_kubernetes.core.v1 import ConfigMap, Secret, Service

class Bucket(pulumi.CustomResource):
    def __init__(self, name, **inputs):
        super().__init__("cloud:storage:Bucket", name, {"endpoint": None, **inputs})

def config_map(name, opts=None, **data):
    return ConfigMap(name, metadata={"name": name, "namespace": "shop"}, data=data, opts=opts)

def on(name="cluster", **settings):
    return pulumi.ResourceOptions(provider=k8s.Provider(name, **settings))
"""
PYTHON = "name: shop\nruntime: python\n"
WITH_CONTEXT = "config:\n  kubernetes:context: elsewhere\n"


def project(program="config_map('settings')", stack=WITH_CONTEXT, declared=PYTHON, **files):
    """Returns the files of a project with the stack `test`. A file given as None is left out."""
    source = HEADER + textwrap.dedent(program)
    given = {"Pulumi.yaml": declared, "Pulumi.test.yaml": stack, "__main__.py": source} | files
    return {name: text for name, text in given.items() if text is not None}


def commit(folder, files):
    """Writes the files, and commits all that the folder holds to a repository there."""
    write(folder, {".gitignore": "__pycache__\n.venv\nstate\n", **files})
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.test"]
    for arguments in (["init"], ["add", "--all"], ["commit", "--no-gpg-sign", "--message=Edit"]):
        subprocess.run(["git", *author, *arguments], cwd=folder, check=True, capture_output=True)
