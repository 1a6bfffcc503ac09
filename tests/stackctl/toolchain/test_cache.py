import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import pytest

from stackctl.toolchain import sources
from stackctl.toolchain.cache import Tool, cache_folder, ensure, in_parallel
from stackctl.toolchain.sources import Unavailable

pytestmark = pytest.mark.usefixtures("cache")


@dataclass
class Recipe:
    version: str = "1"
    errors: list = field(default_factory=list, repr=False)
    runs: int = field(default=0, repr=False)
    action = "making it (a moment)"

    def install(self, prefix):
        self.runs += 1
        (prefix / "bin").mkdir()
        time.sleep(0.02)
        if self.errors:
            raise self.errors.pop()
        (prefix / "bin" / "tool").write_text(self.version)


def test_a_tool_is_installed_once_however_many_ask_at_a_time(capsys):
    recipe = Recipe()
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(lambda _: (ensure(Tool("t", (recipe,))) / "tool").read_text(), range(4))
    assert list(found) == ["1"] * 4
    assert recipe.runs == 1
    assert "t: making it (a moment)" in capsys.readouterr().err


def test_parallel_installs_overlap_and_give_their_results_in_order():
    both = threading.Barrier(2, timeout=30)

    def install(name):
        both.wait()
        return name

    assert in_parallel(lambda: install("first"), lambda: install("second")) == ["first", "second"]


def test_an_interrupted_install_is_finished_by_the_next():
    tool = Tool("t", (Recipe(errors=[KeyboardInterrupt()]),))
    with pytest.raises(KeyboardInterrupt):
        ensure(tool)
    assert (ensure(tool) / "tool").exists()


def test_two_versions_live_side_by_side():
    folders = [ensure(Tool("t", (Recipe(version),))) for version in "12"]
    assert [(folder / "tool").read_text() for folder in folders] == ["1", "2"]


def test_sources_are_tried_in_order_and_every_reason_is_given():
    sources = (Recipe("1", [Unavailable("offline")] * 2), Recipe("2", [Unavailable("no Go")]))
    with pytest.raises(Unavailable, match="cannot install t:\n  offline\n  no Go"):
        ensure(Tool("t", sources))
    assert (ensure(Tool("t", sources)) / "tool").read_text() == "2"


def test_an_unusable_cache_names_the_way_out(cache):
    cache.write_text("a file")
    with pytest.raises(Unavailable, match="AGENT_STACK_CACHE"):
        ensure(Tool("t", (Recipe(),)))


def test_the_cache_follows_xdg(monkeypatch, tmp_path):
    monkeypatch.delenv("AGENT_STACK_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert cache_folder() == tmp_path / "agent-stack"


def test_after_ctrl_c_an_install_that_was_waiting_starts_no_command(tmp_path):
    # An install that has not begun is cancelled by the pool, which would prove nothing.
    both_begun = threading.Barrier(2)

    def interrupted():
        both_begun.wait(5)
        raise KeyboardInterrupt

    def waiting():
        both_begun.wait(5)
        sources.INTERRUPTED.wait(5)
        sources.run_command(["touch", "started"], tmp_path, {})

    with pytest.raises(KeyboardInterrupt):
        in_parallel(interrupted, waiting)
    assert not (tmp_path / "started").exists()
    assert not sources.INTERRUPTED.is_set()
