import pytest

from stackctl.cli import build_parser
from tests.support.kubelet import serving_kubelet
from tests.support.pages import commands_in

KUBECTL = commands_in("frank.md", "kubectl")


@pytest.fixture(scope="module")
def cluster(sandbox, frank):
    with serving_kubelet(sandbox) as kubelet:
        kubelet.on_log = lambda call: "listening\n"
        yield sandbox


def harmless(words):
    """Returns a read-only command with the same target, as other tests share this frank."""
    if "exec" in words:
        words = [word for word in words[: words.index("--")] if word != "-it"]
    return [{"exec": "logs", "restart": "status"}.get(word, word) for word in words]


@pytest.mark.parametrize("words", KUBECTL, ids=lambda words: " ".join(words[3:8]))
def test_each_kubectl_line_finds_what_it_names_in_frank(cluster, words):
    assert cluster.kubectl(*harmless(words[1:])).stdout


@pytest.mark.parametrize("words", commands_in("frank.md", "stackctl"), ids=lambda it: it[1])
def test_each_stackctl_line_parses(words):
    assert build_parser(words[1]).parse_args(words[1:]).stack == "frank"
