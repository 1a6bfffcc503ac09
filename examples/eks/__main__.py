"""The Pulumi program. Its settings are in Pulumi.<stack>.yaml."""

from pathlib import Path

import pulumi
from agent_stack.components import check_neighbours, deploy, read_settings

settings = read_settings()
check_neighbours(settings, Path(__file__).parent)
outputs = deploy(settings)
for name, value in outputs.items():
    pulumi.export(name, value)
