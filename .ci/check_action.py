"""Has actionlint check action.yml, and every workflow that the manual shows.

actionlint reads an action only through a workflow that uses it, and then not its steps. So the steps are also
given to it as a reusable workflow with the same inputs.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[1]


def steps_as_a_workflow() -> str:
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    inputs = {name: {"type": "string"} for name in action["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": action["runs"]["steps"]}
    return yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"action": job}})


def workflows_of_the_manual() -> list[str]:
    text = "".join(page.read_text() for page in sorted(ROOT.glob("docs/*.md")))
    shown = re.findall(r"```yaml\n(on:.*?)```", text, re.DOTALL)
    return [re.sub(r"uses: \S+/flakeboard@\S+", "uses: ./", each) for each in shown]


def main() -> int:
    workflows = [steps_as_a_workflow(), *workflows_of_the_manual()]
    if not any("uses: ./" in each for each in workflows):
        sys.exit("No workflow of the manual uses the action, so its description would go unchecked.")
    with tempfile.TemporaryDirectory() as name:
        repository = Path(name)
        (repository / ".git").mkdir()
        (folder := repository / ".github/workflows").mkdir(parents=True)
        shutil.copy(ROOT / "action.yml", repository)
        for number, workflow in enumerate(workflows):
            (folder / f"{number}.yml").write_text(workflow)
        return subprocess.run(["actionlint"], cwd=repository).returncode


if __name__ == "__main__":
    sys.exit(main())
