from stackctl.live.fixes import Fixes
from stackctl.project.rendering import render
from stackctl.project.stack_files import find_stack
from tests.support.stacks import ROOT


def test_a_forced_deploy_is_followed_by_a_plain_one():
    rendering = render(find_stack(None, ROOT / "Pulumi.dev.yaml"))
    forced, *_, plain = Fixes(rendering).undo_edit(rendering.objects[0]).splitlines()
    assert forced.startswith("PULUMI_K8S_ENABLE_PATCH_FORCE=true pulumi up")
    assert plain == "pulumi up --policy-pack policies --stack dev"
