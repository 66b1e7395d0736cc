"""How many cores this process may keep busy."""

import os
import re
from contextlib import suppress
from pathlib import Path

# Slurm, PBS Pro, Torque, Grid Engine, LSF, and Python's own.
BATCH_VARIABLES = (
    "SLURM_CPUS_PER_TASK",
    "SLURM_CPUS_ON_NODE",
    "NCPUS",
    "PBS_NUM_PPN",
    "NSLOTS",
    "LSB_DJOB_NUMPROC",
    "PYTHON_CPU_COUNT",
)


def allotted_cores() -> int:
    """The least of what the affinity mask, the cgroup's quota and the batch system allow."""
    from loky import cpu_count

    stated = [os.environ.get(name, "") for name in BATCH_VARIABLES] + _htcondor_cores()
    return min([int(cpu_count()), *(int(text) for text in stated if text.isdecimal() and int(text) > 0)])


def _htcondor_cores() -> list[str]:
    with suppress(KeyError, OSError):
        slot = Path(os.environ["_CONDOR_MACHINE_AD"]).read_text(errors="replace")
        return re.findall(r"^Cpus\s*=\s*(\d+)", slot, re.MULTILINE)
    return []
