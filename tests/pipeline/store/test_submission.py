"""What `status` says of a submitted driver. `test_slurm_nodes.py` asks a real Slurm."""

import pytest
from support import write

from pipeline.store import submission

pytestmark = pytest.mark.usefixtures("here")


@pytest.fixture
def describe(here, monkeypatch):
    def describe(script, system="slurm", job="17"):
        program = here / "bin" / {"slurm": "squeue", "pbs": "qstat"}[system]
        write(program, f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)
        monkeypatch.setenv("PATH", str(program.parent))
        submission.save(here, system, job)
        return submission.describe(here, "noon")

    return describe


@pytest.mark.parametrize(
    ("system", "script", "sentence"),
    [
        ("slurm", "echo 'CANCELLED (Priority)'", "without starting: it was cancelled. Repeat"),
        ("slurm", "echo 'FAILED (NonZeroExitCode)'", "without starting: it is FAILED; see"),
        ("slurm", "echo 'COMPLETING (None)'", "No sweep is running."),
        ("slurm", "echo 'RUNNING (None)'", "and is starting."),
        ("slurm", "echo 'CLUSTER: far'", "has left the queue"),
        ("slurm", "echo 'PENDING (Priority)'", "is in the queue: PENDING (Priority)"),
        ("slurm", "true", "has left the queue without starting"),
        ("slurm", "echo 'slurm_load_jobs error: Invalid job id specified' >&2; exit 1", "has left the queue"),
        ("slurm", "echo 'Unable to contact slurm controller' >&2; exit 1", "see the queue"),
        ("pbs", "echo '    job_state = Q'", "is in the queue: state Q."),
        ("pbs", "echo '    job_state = C'", "has left the queue"),
        ("pbs", "echo 'qstat: 17 Job has finished, use -x' >&2; exit 35", "has left the queue"),
        ("pbs", "echo 'cannot connect to server' >&2; exit 1", "see the queue"),
    ],
)
def test_each_state_of_the_job_is_told(system, script, sentence, describe):
    assert sentence in describe(script, system)


def test_only_the_cluster_that_took_the_job_is_asked(describe, monkeypatch):
    monkeypatch.setenv("SLURM_CLUSTERS", "other")
    script = """echo 'CLUSTER: far'; echo "PENDING ($SLURM_CLUSTERS$5)" """
    assert describe(script, job="17;far").endswith("PENDING (--clusters=far).")
    assert describe(script).endswith("PENDING ().")


def test_a_job_id_cannot_be_an_option(describe):
    assert "see the queue" in describe("echo 'job_state = Q'", "pbs", job="--version")
