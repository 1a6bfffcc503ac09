"""Which variables reach an agent of the real Paperclip, as docs/agent-keys.md says."""

import subprocess

import pytest
import yaml

from tests.support.applications import new_node, running_paperclip
from tests.support.browser import Browser
from tests.support.stacks import ROOT, render_minimal

pytestmark = pytest.mark.slow
PAGE = (ROOT / "docs/agent-keys.md").read_text()
FOR_CLAUDE = (
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_REGION",
    "GH_TOKEN",
    "GITHUB_TOKEN",
)
NOT_FOR_CLAUDE = (
    "BRAVE_API_KEY",
    "RESEND_API_KEY",
    "OPENAI_API_KEY",
    "AWS_ROLE_ARN",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE",
    "AZURE_FEDERATED_TOKEN_FILE",
    "GOOGLE_APPLICATION_CREDENTIALS",
)
GIVEN = {name: f"made-up-{name.lower()}" for name in (*FOR_CLAUDE, *NOT_FOR_CLAUDE)}


def git_settings():
    """Returns the `env` that the page gives for git."""
    blocks = (block.partition("```")[0] for block in PAGE.split("```yaml\n")[1:])
    return yaml.safe_load(next(it for it in blocks if "GIT_" in it))["agent-stack:paperclip"]["env"]


@pytest.fixture(scope="module")
def paperclip(tmp_path_factory):
    settings = {"secrets": {"agents": {"existing": "keys"}}, "env": git_settings()}
    node = new_node(tmp_path_factory.mktemp("node"), render_minimal(paperclip=settings), keys=GIVEN)
    with running_paperclip(node) as (_, paperclip):
        yield paperclip


@pytest.fixture(scope="module")
def admin(paperclip):
    browser = Browser.at(f"http://localhost:{paperclip.port}")
    browser.become_admin()
    return browser


@pytest.fixture(scope="module")
def claude(admin, tmp_path_factory):
    return admin.run_claude_agent(tmp_path_factory.mktemp("claude"))


def test_a_claude_agent_gets_its_key_and_not_the_other_variables(claude):
    assert {name for name in GIVEN if claude.get(name) == GIVEN[name]} == set(FOR_CLAUDE)
    assert "DATABASE_URL" not in claude


def test_the_page_names_each_variable_that_is_tested():
    assert [name for name in GIVEN if f"`{name}`" not in PAGE] == []


def test_a_company_secret_that_is_bound_to_the_agent_reaches_it(admin, tmp_path):
    company = admin.post("companies", name="Secrets")["id"]
    secret = admin.post(f"companies/{company}/secrets", name="brave", value="made-up-in-paperclip")
    binding = {"BRAVE_API_KEY": {"type": "secret_ref", "secretId": secret["id"]}}
    seen = admin.run_claude_agent(tmp_path, company, env=binding)
    assert seen["BRAVE_API_KEY"] == "made-up-in-paperclip"


def test_a_process_agent_inherits_every_variable(admin, tmp_path):
    company, report = admin.post("companies", name="Process")["id"], tmp_path / "report"
    seen = admin.environment_of(admin.hire_reporter(company, report), report)
    assert GIVEN.items() <= seen.items()


def test_git_gives_the_token_to_github_alone_and_knows_the_author(claude, tmp_path):
    def git(*arguments, stdin=""):
        env = claude | {"GIT_TERMINAL_PROMPT": "0", "GIT_CONFIG_NOSYSTEM": "1"}
        options = {"env": env, "cwd": tmp_path, "input": stdin, "text": True}
        return subprocess.run(["git", *arguments], capture_output=True, **options).stdout

    # `credential fill` is what a push calls first. It connects to nothing.
    for_github, for_another = (
        git("credential", "fill", stdin=f"protocol=https\nhost={host}\n")
        for host in ("github.com", "example.test")
    )
    assert f"password={GIVEN['GH_TOKEN']}\n" in for_github
    assert for_another == ""
    for role in "AUTHOR", "COMMITTER":
        assert git_settings()[f"GIT_{role}_EMAIL"] in git("var", f"GIT_{role}_IDENT")


def test_it_calls_no_one(paperclip, claude):
    assert "NOT LOOPBACK" not in paperclip.log
