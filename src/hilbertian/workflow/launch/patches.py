"""Four gaps in how Snakemake 9 runs a job, which it has no setting or hook for.

It starts a new Python for each script, which takes longer than most jobs of a small study. It puts
Python's path into shell commands unquoted, so a space in that path fails every job. It tells how a
job's process ended only in a traceback, which a cluster does not pass on. And it deletes whatever
has an output's name, before the job and after a failure, whoever wrote it.
"""

import shlex
import signal
import sys
from contextlib import suppress
from pathlib import Path
from subprocess import CalledProcessError
from typing import Any

from snakemake.io import _IOFile
from snakemake.script import PythonScript
from snakemake_interface_executor_plugins.executors.real import RealExecutor

from hilbertian.installation import ROOT
from hilbertian.workflow.launch.forks import Forks
from hilbertian.workflow.results_folder import keep_if_foreign
from hilbertian.workflow.task import FAILED

_execute_cmd, _format_job_exec = PythonScript._execute_cmd, RealExecutor.format_job_exec
_remove = _IOFile.remove
_forks = Forks()

guarded: dict[Path, tuple[Path, str]] = {}
"""The outputs that have fixed names: each one's results folder, and its name there."""


def mend_launches() -> None:
    _IOFile.remove = _remove_if_ours
    PythonScript._execute_cmd = _run_script
    RealExecutor.format_job_exec = _job_command


async def _remove_if_ours(file: _IOFile, *arguments: Any, **options: Any) -> None:
    if place := guarded.get(Path(file)):
        keep_if_foreign(*place)
    await _remove(file, *arguments, **options)


def _job_command(executor: RealExecutor, job: Any) -> str:
    """What a cluster node runs."""
    quoted = shlex.quote(sys.executable)
    return _format_job_exec(executor, job).replace(f"{sys.executable} -m ", f"{quoted} -m ")


def _run_script(script: PythonScript, command: str, **fields: Any) -> Any:
    path = Path(script.path.get_path_or_uri(secret_free=True))
    is_ours = path.resolve().parent == ROOT / "scripts"
    has_own_software = script.conda_env or script.container_img or script.env_modules
    try:
        if has_own_software or not is_ours or sys.platform != "linux":
            return _execute_cmd(script, command.replace("{py_exec} ", "{py_exec:q} "), **fields)
        if status := _forks.run(str(fields["fname"]), path.stem, str(script.resources.tmpdir)):
            raise CalledProcessError(status, path)
    except CalledProcessError as error:
        if is_ours:
            _record_end(Path(script.log[0]), error.returncode)
        raise


def _record_end(log: Path, status: int) -> None:
    """Unless the job gave a cause itself."""
    end = f"ended with exit status {status}"
    if status < 0:
        end = f"was ended by signal {-status} ({signal.strsignal(-status)})"
    with suppress(OSError), log.open("a+b") as file:
        file.seek(0)
        if FAILED.encode() not in file.read():
            file.write(f"\n{FAILED}Its process {end}, and gave no cause.\n".encode())
