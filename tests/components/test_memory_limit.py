"""What agents are told about memory: the variable, the login note and `oom-check`."""

import subprocess

import pytest

from tests.support.stacks import by_name, render_minimal, render_stack

NAME = "AGENT_MEMORY_LIMIT_MIB"
FROM_THE_LIMIT = {"resourceFieldRef": {"resource": "limits.memory", "divisor": "1Mi"}}


def told(container):
    return [it["name"] for it in container["env"] if it.get("valueFrom") == FROM_THE_LIMIT]


@pytest.mark.parametrize(
    ("pod", "name"), [("paperclip", "paperclip"), ("ruflo", "ruflo"), ("ruflo", "ruflo-shell")]
)
def test_every_container_where_agents_work_is_told_its_limit(pod, name):
    assert NAME in told(render_stack("frank").container(f"Deployment/{pod}", name))


@pytest.mark.parametrize(
    ("setting", "patched", "is_told"),
    [(None, None, False), ("12Gi", None, False), (None, "8Gi", True)],
)
def test_the_nodes_memory_is_never_passed_off_as_a_limit(setting, patched, is_told):
    container = {"name": "paperclip", "resources": {"limits": {"memory": patched}}}
    rendered = render_minimal(
        paperclip={"resources": {"limits": {"memory": setting}}, "shell": {}},
        patches={
            "Deployment/paperclip": {"spec": {"template": {"spec": {"containers": [container]}}}}
        },
    )
    server, shell = rendered.pod("Deployment/paperclip")["containers"]
    assert (bool(told(server)), told(shell)) == (is_told, [NAME])


def test_the_command_is_on_the_path_and_can_be_run():
    frank = render_stack("frank")
    mounts = frank.container("Deployment/ruflo", "ruflo-shell")["volumeMounts"]
    assert {it["mountPath"]: it["subPath"] for it in mounts if it["name"] == "shell-memory"} == {
        "/etc/cont-init.d/19-first-start": "19-first-start",
        "/usr/local/bin/oom-check": "oom-check",
        "/etc/profile.d/62-memory-note.sh": "62-memory-note.sh",
    }
    volume = by_name(frank.pod("Deployment/ruflo")["volumes"])["shell-memory"]
    assert volume["configMap"]["defaultMode"] == 0o755


# `events OOM OOM_KILL` writes the kernel's counters, and dies as the kernel's victim would.
EVENTS = """#!/bin/sh
printf 'low 0\\nhigh 0\\nmax 812\\noom %s\\noom_kill %s\\noom_group_kill 0\\n' $1 $2 >memory.events
exit 137
"""


@pytest.fixture(params=["bash", "sh"])
def login(request, tmp_path):
    """Runs a line after the profile, as over SSH, in a cgroup that has had three kills."""
    files = render_stack("frank")["ConfigMap/ruflo-shell-memory"]["data"] | {"events": EVENTS}
    for name, text in files.items():
        text = text.replace("/sys/fs/cgroup", str(tmp_path))
        (tmp_path / name).write_text(text.replace("#!/bin/sh", f"#!/bin/{request.param}"))
        (tmp_path / name).chmod(0o755)
    (tmp_path / "memory.max").write_text(f"{4 * 2**30}\n")

    def run(line, before="events 3 3", options="-uc"):
        return subprocess.run(
            [request.param, options, f"{before}\n. ./62-memory-note.sh\n{line}"],
            cwd=tmp_path,
            env={"PATH": f"{tmp_path}:/usr/bin:/bin", "TMPDIR": tmp_path, "HOME": tmp_path},
            capture_output=True,
            text=True,
            stdin=subprocess.DEVNULL,
            start_new_session=True,
        )

    return run


def test_a_login_gets_the_variable_and_only_a_person_gets_the_note(login):
    quiet = login(f"printenv {NAME}")
    assert (quiet.stdout, quiet.stderr) == ("4096\n", "")
    note = login("", options="-ic").stdout
    assert all(part in note for part in ("4096 MiB", "137", "oom-check"))


@pytest.mark.parametrize(
    ("line", "status", "says"),
    [
        ("events 5 5; oom-check", 0, "limit of 4096 MiB was reached"),
        ("events 5 5; oom-check", 0, "last check: 2."),
        ("events 3 4; oom-check", 0, "the node ran out"),
        ("events 4 4; . ./62-memory-note.sh; oom-check", 0, "was reached"),
        ("oom-check", 1, "no process was killed"),
        ("events 4 4; oom-check 2>/dev/null; oom-check", 1, "no process was killed"),
        ("unset OOM_CHECK_MARK; oom-check", 2, "may be old"),
        ("unset OOM_CHECK_MARK; events 0 0; oom-check", 1, "since the container started"),
        ("oom-check events 4 4", 137, "while the command ran: 1."),
        ("events 4 4; oom-check sh -c 'kill -KILL $$'", 137, "no process was killed"),
        ("oom-check sh -c 'events 4 4; exit 2'", 2, "was reached"),
    ],
)
def test_a_new_kill_is_confirmed_and_an_old_one_is_not_blamed(login, line, status, says):
    done = login(line)
    assert (done.returncode, says in done.stderr) == (status, True), done.stderr


def test_a_command_that_is_not_killed_runs_as_it_would_alone(login):
    done = login("""echo in | oom-check sh -c 'cat; echo "$0"; exit 3' 'a b'""")
    assert (done.returncode, done.stdout, done.stderr) == (3, "in\na b\n", "")


@pytest.mark.parametrize(
    "damage",
    ["echo max >memory.max", "rm -f memory.max", "rm memory.events", "echo oom 1 >memory.events"],
)
def test_with_no_limit_or_unreadable_files_it_claims_nothing(login, damage):
    before = f"events 3 3; {damage}"
    assert login(f"printenv {NAME}", before, "-ic").stdout == ""
    asked, wrapped = login("oom-check", before), login("oom-check events 4 4", before)
    assert (asked.returncode, asked.stderr.split(":")[1]) == (2, " cannot tell")
    assert (wrapped.returncode, wrapped.stderr) == (137, "")
