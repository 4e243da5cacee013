"""The workflow and the shell scripts pass their linters."""

from tests.deploy.programs import DEPLOY, ROOT, need, run


def test_the_workflow_is_valid_and_calls_the_same_checks_as_a_laptop():
    need("actionlint")
    workflow = ROOT / ".github/workflows/ci.yml"
    run("actionlint", workflow)
    assert "run: .ci/run\n" in workflow.read_text()


def test_the_shell_scripts_pass_shellcheck():
    need("shellcheck")
    run("shellcheck", *DEPLOY.rglob("*.sh"), *(ROOT / ".ci").iterdir(), cwd=ROOT)
