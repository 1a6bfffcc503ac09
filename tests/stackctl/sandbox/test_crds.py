import json

from stackctl.sandbox import crds


def test_a_kind_with_a_definition_in_the_folder_is_not_listed_as_unvalidated(tmp_path):
    crd = {"kind": "CustomResourceDefinition", "metadata": {"name": "ingressroutes.traefik.io"}}
    (tmp_path / "route.yaml").write_text(json.dumps(crd))
    everything = set(crds.unvalidated_kinds(crds.definitions(None)))
    assert everything - set(crds.unvalidated_kinds(crds.definitions(tmp_path))) == {"IngressRoute"}
