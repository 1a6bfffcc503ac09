import pytest

from stackctl.errors import BadInput
from stackctl.sandbox import crds

ROUTE = """\
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: ingressroutes.traefik.io}
"""


def test_a_kind_with_a_definition_in_the_folder_is_not_listed_as_unvalidated(tmp_path):
    (tmp_path / "route.yaml").write_text(ROUTE)
    everything = set(crds.unvalidated_kinds(crds.definitions(None)))
    assert everything - set(crds.unvalidated_kinds(crds.definitions(tmp_path))) == {"IngressRoute"}


def test_a_bare_equals_sign_in_a_definition_is_text(tmp_path):
    (tmp_path / "route.yaml").write_text(f"{ROUTE}spec:\n  enum:\n  - =\n")
    assert {"enum": ["="]} in [crd["spec"] for crd in crds.definitions(tmp_path)]


def test_a_broken_definition_is_refused_with_its_line(tmp_path):
    (tmp_path / "route.yaml").write_text(f"{ROUTE}spec: a: b\n")
    with pytest.raises(BadInput, match=r"route\.yaml:4: "):
        crds.definitions(tmp_path)
