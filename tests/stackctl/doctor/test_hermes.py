from agent_stack.components.paperclip import litellm_agents
from stackctl.doctor.checks import hermes


def test_the_check_looks_where_the_component_installs():
    for name in "INIT_CONTAINER", "HERMES_COMMAND":
        assert getattr(hermes, name) == getattr(litellm_agents, name)
