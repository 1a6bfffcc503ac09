import pytest

from agent_stack.policies import check
from bench.kit import corpus
from stackctl.manifests import read_manifests


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.yaml")}


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    return corpus.write_repository(tmp_path_factory.mktemp("repository"))


def test_the_repository_has_the_stated_size_and_is_the_same_every_time(repository, tmp_path):
    files = contents(repository)
    assert len(files) == 400
    assert sum(map(len, files.values())) == pytest.approx(2.6e6, rel=0.03)
    assert contents(corpus.write_repository(tmp_path)) == files


def test_the_repository_is_healthy(repository):
    manifests = read_manifests([str(repository)])
    assert (len(manifests.objects), len(manifests.skipped), manifests.problems) == (364, 36, [])
    findings = check(manifests.objects).findings
    assert [finding.message for finding in findings if finding.level == "error"] == []
    assert len(findings) <= 10


def test_rendered_objects_are_as_many_as_asked_for_and_healthy(tmp_path):
    manifests = read_manifests([str(corpus.write_objects(tmp_path / "all.yaml", 100))])
    assert len(manifests.objects) == 100
    assert not check(manifests.objects).blocks
