"""The scripts in docs/cluster.md, as they are printed."""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from cluster_support import assert_same_result, write_inputs
from support import ENVIRONMENT

PAGE = Path(__file__).parents[2] / "docs" / "cluster.md"
SBATCH = """
sbatch() {  # runs the job, or each task of an array, at once
  local last=0
  for argument; do [[ $argument != --array=0-* ]] || last=${argument#*=0-}; done
  for task in $(seq 0 "$last"); do SLURM_ARRAY_TASK_ID=$task sh -c "${@: -1}" || return; done
  echo 1
}
"""


@pytest.mark.parametrize("program", ["sbatch", "dask scheduler"])
def test_a_script_gives_the_local_result(tool, program):
    write_inputs(tool, signals=6)
    tool("denoise", "points.h5", "values.h5", "-o", "local.h5")
    [script] = [block for block in re.findall(r"```bash\n(.*?)```", PAGE.read_text(), re.DOTALL) if program in block]
    env = ENVIRONMENT | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}", "TMPDIR": str(tool.folder)}
    env["DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT"] = "2m"
    shell = subprocess.Popen(["bash", "-c", SBATCH + script], cwd=tool.folder, env=env, start_new_session=True)
    try:
        shell.wait(300)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)
    assert_same_result(tool.folder / "clean.h5", tool.folder / "local.h5")
