"""`make chaos ARGS=--short`, on the product and on the broken build."""

import subprocess
import sys
from pathlib import Path

import pytest


def start(folder, *arguments):
    command = [sys.executable, "-m", "chaos", "--short", "--folder", folder, *arguments]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(command, cwd=Path(__file__).parents[2], **output)


def run(folder, *arguments):
    # How quickly a loaded machine recovers is for the long run to measure.
    with start(folder, "--limit", "180", *arguments) as harness:
        try:
            output = harness.communicate()[0]
        finally:
            harness.kill()
    return harness.returncode, output


@pytest.mark.timeout(900)
def test_the_product_passes_and_a_passed_round_is_not_run_again(tmp_path):
    status, output = run(tmp_path)
    assert (status, output.splitlines()[-1]) == (0, "Passed: 8 faults, 0 violations"), output
    status, output = run(tmp_path)
    assert (status, "round-1 has passed before" in output) == (0, True), output


@pytest.mark.long
@pytest.mark.timeout(900)
def test_a_build_that_commits_offsets_first_fails(tmp_path):
    status, output = run(tmp_path, "--build", "offsets-first")
    assert status == 1, output
    assert "the gateway and the ledger differ" in output
