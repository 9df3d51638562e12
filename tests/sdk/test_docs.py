"""The commands that the docs show, as a reader would type them."""

import re
import shlex
import subprocess
from contextlib import ExitStack
from pathlib import Path

import pytest

from planted import configure, write, write_plain_corpus
from running import serving
from scheduled import QUICK
from tenuto.cli.parser import parse
from tenuto_core import process
from tenuto_core.workspace import Workspace

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
VTT = "WEBVTT\n\n00:00.000 --> 00:04.000\n<v Patient>I lie awake for hours, and nothing is fun any more.\n"


def commands(page):
    blocks = re.findall(r"(?ms)^```sh\n(.*?)^```", (ROOT / page).read_text())
    return [line for block in blocks for line in block.replace("\\\n", "").splitlines()]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_command_is_well_formed_and_each_link_leads_somewhere(page):
    for line in commands(page):
        if found := re.search(r"(?:^|&& |cli |-- )tenuto ([^#>&]*)", line):
            assert parse(shlex.split(found[1])).command
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_the_readme_and_the_pages_that_follow_it_work_in_a_shell(tmp_path):
    """Sweeps, audio and the cluster take longer, and have tests of their own."""
    environment, clinic = process.child_environment(), tmp_path / "clinic"

    def run(line, folder=clinic):
        line = line.replace("/backups", str(tmp_path)).replace("~/", f"{tmp_path}/restored-")
        done = subprocess.run(["bash", "-ec", line], cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, (line, done.stderr)
        return done.stdout

    init, *steps = (line for line in commands("README.md") if re.match("tenuto (?!transcribe)", line))
    run(init, write(tmp_path / "checkout", {"README.md": ""}))
    configure(Workspace(clinic), epochs=10, hidden="[16]", **QUICK)
    write(clinic, {"visit.vtt": VTT, "outcomes.csv": "person,measured_at,score\np17,2026-03-04,12"})
    for table in write_plain_corpus(clinic / "PATH", 60).iterdir():
        table.write_text(table.read_text().replace("case-0-", "p"))

    with ExitStack() as stack:
        for line in steps:
            if line.startswith("tenuto up"):
                api = stack.enter_context(serving("-C", clinic, "up"))["api"]
            elif line.startswith("tenuto keys"):
                environment["KEY"] = run(line).strip()
            else:
                run(line)
        severity = next(line for line in commands("docs/serving.md") if "/v1/severity" in line)
        assert '"status":"scored"' in run(severity.replace("http://127.0.0.1:8000", api) + " --noproxy '*'")

    retrain, _, status = commands("docs/retraining.md")
    _, erase, _, backup, restore = commands("docs/security.md")
    for line in (*commands("docs/audit.md"), *commands("docs/console.md"), retrain, status, backup, erase, restore):
        run(line)
    assert "59 interviews" in run("tenuto status", tmp_path / "restored-clinic")
