"""The workflow on a real SLURM of one node, which listens on loopback only."""

import getpass
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
import pytest

from hilbertian.hardware import BYTES_PER_PAIR
from hilbertian.installation import ROOT

pytestmark = pytest.mark.cluster

SETTINGS = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
JobAcctGatherType=jobacct_gather/linux
JobAcctGatherFrequency=1
JobAcctGatherParams=OverMemoryKill
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
ReturnToService=2
MinJobAge={age}
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000
PartitionName=main Nodes=ALL Default=YES
"""
ACCOUNTING = """\
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=127.0.0.1
AccountingStoragePort={ports[2]}
AccountingStoragePass={folder}/munge.socket
"""
DATABASE = """\
DbdHost={host}
DbdAddr=127.0.0.1
DbdPort={ports[2]}
CommunicationParameters=NoInAddrAny
SlurmUser={user}
AuthInfo=socket={folder}/munge.socket
PidFile={folder}/slurmdbd.pid
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StoragePort={ports[3]}
"""
QUICK = ("--slurm-init-seconds-before-status-checks", 2, "--seconds-between-status-checks", 2)


class Slurm:
    def __init__(self, folder):
        settings = folder / "slurm.conf"
        # The plugin hides SLURM_CONF from srun, which would then look for some other cluster.
        srun = folder / "srun"
        srun.write_text(f'#!/bin/sh\nSLURM_CONF={settings} exec {shutil.which("srun")} "$@"\n')
        srun.chmod(0o755)
        self.env = {"SLURM_CONF": str(settings), "PATH": f"{folder}:{os.environ['PATH']}"}
        self.seen = set()

    def ask(self, *words):
        return subprocess.run(
            words, env=os.environ | self.env, capture_output=True, text=True
        ).stdout

    def new_jobs(self):
        """Those submitted since the last call, in order."""
        lines = self.ask("scontrol", "show", "job", "--oneliner").splitlines()
        jobs = [dict(re.findall(r"(\w+)=(\S*)", line)) for line in lines if "JobId" in line]
        jobs = [job for job in jobs if job["JobId"] not in self.seen]
        self.seen |= {job["JobId"] for job in jobs}
        for job in jobs:
            job["rule"] = job["Comment"].split("_")[1]  # a group's is its id
            job["MB"] = int(job["MinMemoryNode"].rstrip("M"))
            hours, minutes, _ = job["TimeLimit"].split(":")
            job["minutes"] = 60 * int(hours) + int(minutes)
        return sorted(jobs, key=lambda job: int(job["JobId"]))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def addresses(daemon):
    sockets = psutil.Process(daemon.pid).net_connections()
    return {s.laddr.ip for s in sockets if s.status == "LISTEN"}


@contextmanager
def cluster(min_job_age=3600, accounting=False):
    programs = ("munged", "slurmctld", "slurmd", "sbatch", "slurmdbd", "mariadbd")
    if not all(map(shutil.which, programs)):
        pytest.fail("Install the packages that docs/cluster.md lists under 'Testing it'.")
    with ExitStack() as stack:
        # Not under pytest's folder, since the path of a socket must be short.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm")))
        folder.chmod(0o755)
        host, ports = socket.gethostname().partition(".")[0], [free_port() for _ in range(4)]
        facts = {"host": host, "ports": ports, "user": getpass.getuser(), "folder": folder}
        settings = SETTINGS + (ACCOUNTING if accounting else "")
        (folder / "slurm.conf").write_text(settings.format(age=min_job_age, **facts))
        (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        slurm = Slurm(folder)

        def start(*words):
            daemon = stack.enter_context(subprocess.Popen(words, env=os.environ | slurm.env))
            stack.callback(daemon.terminate)
            return daemon

        subprocess.run(["mungekey", "--create", f"--keyfile={folder}/munge.key"], check=True)
        files = (f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed"))
        start("munged", "--foreground", f"--socket={folder}/munge.socket", *files)
        wait_until((folder / "munge.socket").exists)
        servers = []
        if accounting:
            own = ("--no-defaults", f"--datadir={folder}/database", f"--user={facts['user']}")
            subprocess.run(["mariadb-install-db", *own], check=True, capture_output=True)
            local = (f"--socket={folder}/sql", "--bind-address=127.0.0.1", f"--port={ports[3]}")
            servers.append(start("mariadbd", *own, *local, "--skip-grant-tables"))
            wait_until((folder / "sql").exists)
            (folder / "slurmdbd.conf").write_text(DATABASE.format(**facts))
            (folder / "slurmdbd.conf").chmod(0o600)
            servers.append(start("slurmdbd", "-D"))
            wait_until(lambda: addresses(servers[-1]))
        servers += [start("slurmctld", "-D"), start("slurmd", "-D")]
        wait_until(lambda: slurm.ask("sinfo", "--noheader", "--format=%T").strip() == "idle")
        assert all(addresses(server) == {"127.0.0.1"} for server in servers)
        yield slurm


@pytest.fixture(scope="module")
def daemons():
    with cluster() as slurm:
        yield slurm


@pytest.fixture
def slurm(daemons, project):
    project.python = sys.executable
    project.env |= daemons.env
    yield daemons
    daemons.ask("scancel", "--partition=main")
    wait_until(lambda: not daemons.ask("squeue", "--noheader"))
    daemons.new_jobs()


def test_jobs_go_through_sbatch_and_give_the_tables_of_a_local_run(slurm, new_project):
    local, remote = new_project(), new_project("on a cluster")
    (environment := remote.folder / "my environment").symlink_to(sys.prefix)
    remote.env, remote.python = remote.env | slurm.env, str(environment / "bin/python")
    local.run()

    done = remote.call("run", remote.config, "--profile", "slurm", *QUICK)

    jobs = slurm.new_jobs()
    assert len(jobs) == 3  # the features, one group for so small a data set, and the statistics
    assert "_cv_gram_insight_model" in jobs[1]["Comment"]
    assert {job["JobState"] for job in jobs} == {"COMPLETED"}
    assert remote.tables() == local.tables()
    assert "Is there signal?" in done.stdout
    assert list(remote.folder.glob(f".snakemake/**/numba/{socket.gethostname()}/*/*.nbc"))


def test_plain_snakemake_sizes_each_request_by_the_features(slurm, project):
    project.write_toy("large.npz", samples=4200)
    large = {"large": {"format": "npz", "path": "large.npz"}}
    project.configure(datasets=project.values["datasets"] | large, grid={"C": [1]})
    words = ["--profile", "workflow/profiles/slurm", "--configfile", project.config, *QUICK]
    words += ["--directory", project.folder, "--until", "cv"]

    subprocess.run(
        [sys.executable, "-m", "snakemake", *map(str, words)], cwd=ROOT, env=project.env, check=True
    )

    jobs = slurm.new_jobs()
    alone = ("features", "splits", "gram", "cv")
    (small,) = (job for job in jobs if job["rule"] not in alone)  # a group
    for rule, held in (("gram", 8 * 2048 * 4200), ("cv", BYTES_PER_PAIR * 4200**2)):
        (big,) = (job for job in jobs if job["rule"] == rule)
        assert big["MB"] - small["MB"] > held / 1e6
        assert (small["NumCPUs"], big["NumCPUs"]) == ("1", "2")


def test_a_job_killed_for_its_memory_is_tried_again_with_more(slurm, project):
    sitecustomize = project.folder / "sitecustomize.py"
    sitecustomize.write_text(
        "import sys, time\n"
        "if 'hilbertian.workflow.worker' in sys.orig_argv:\n"
        "    ballast = b'x' * 1_500_000_000\n"
        "    time.sleep(4)  # SLURM looks once a second\n"
        "    del ballast  # or it would count again in the watchdog, which is a fork\n"
    )
    paths = [str(project.folder), *filter(None, [project.env.get("PYTHONPATH")])]
    project.env["PYTHONPATH"] = os.pathsep.join(paths)
    options = ("--default-resources", "slurm_partition=main", "--until", "features")

    project.call("run", project.config, "--profile", "slurm", *QUICK, *options)

    first, second = slurm.new_jobs()
    assert first["JobState"] != "COMPLETED"
    assert "exceeded memory limit" in Path(first["StdOut"]).read_text().lower()
    assert second["JobState"] == "COMPLETED"
    assert (second["MB"], second["minutes"]) == (2 * first["MB"], 3 * first["minutes"])
    assert len(project.cache_files()) == 1


def test_an_adaptive_data_set_is_planned_between_submissions(slurm, project):
    project.make_adaptive().call("run", project.config, "--profile", "slurm", *QUICK)

    assert {job["JobState"] for job in slurm.new_jobs()} == {"COMPLETED"}
    assert {row["repeat"] for row in project.rows("splits.csv")} == {"0", "1", "2"}


def test_a_large_data_set_is_cut_and_a_killed_run_keeps_its_blocks(slurm, project, new_project):
    local = new_project()
    for each in (local, project):
        each.configure(transforms=["gaussian"], split={"folds": 2})
        each.write_toy("toy.npz", samples=300)
    local.run()
    words = ("run", project.config, "--profile", "slurm", *QUICK)
    command = project.make_large().command(*words, "--jobs", 1)
    with subprocess.Popen(command, env=project.env, start_new_session=True) as run:
        try:
            wait_until(project.parts, 300)
        finally:
            os.killpg(run.pid, signal.SIGKILL)
    slurm.ask("scancel", "--partition=main")
    wait_until(lambda: not slurm.ask("squeue", "--noheader"))
    slurm.new_jobs()
    assert len(project.parts()) == 1

    project.call(*words)

    rules = Counter(job["rule"] for job in slurm.new_jobs())
    assert rules == Counter(
        ["block", "gram", "cv", "model", "insight", "signal", "statistics"], fold=4
    )
    assert project.arrays("gram", "cv") == local.arrays("gram", "cv")
    assert project.tables() == local.tables()
    assert not project.parts()


def test_the_cause_of_a_failure_on_a_node_reaches_the_screen(slurm, project):
    (project.folder / "toy.npz").write_text("not an archive")
    options = ("--profile", "slurm", "--retries", 0, *QUICK)

    screen = project.call("run", project.config, *options, ok=False).stderr

    assert "toy.npz" in screen.partition("Error in features for toy")[2]


def test_ctrl_c_cancels_the_queued_jobs(slurm, project):
    slurm.ask("scontrol", "update", "PartitionName=main", "State=DOWN")
    command = project.command("run", project.config, "--profile", "slurm", *QUICK)
    with subprocess.Popen(
        command, env=project.env, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as run:
        assert any("has been submitted" in line for line in run.stderr)
        time.sleep(3)
        os.killpg(run.pid, signal.SIGINT)
        screen = run.stderr.read()
    slurm.ask("scontrol", "update", "PartitionName=main", "State=UP")

    assert (run.returncode, "Traceback" in screen) == (130, False)
    assert [job["JobState"] for job in slurm.new_jobs()] == ["CANCELLED"]


@pytest.mark.parametrize("accounting", [False, True])
def test_a_run_ends_though_squeue_has_forgotten_its_job(project, accounting):
    # The controller purges ended jobs once a minute.
    late = ("--slurm-init-seconds-before-status-checks", 90, "--seconds-between-status-checks", 90)
    with cluster(min_job_age=2, accounting=accounting) as slurm:
        project.env |= slurm.env
        options = ("--profile", "slurm", *late, "--until", "features")
        project.call("run", project.config, *options, timeout=400)

        assert not slurm.new_jobs()
        recorded = slurm.ask("sacct", "--allocations", "--noheader", "--format=State").split()
        assert recorded == (["COMPLETED"] if accounting else [])
    assert len(project.cache_files()) == 1


@pytest.mark.parametrize("accounting", [False, True])
def test_a_run_ends_when_someone_cancels_its_job(project, accounting):
    with cluster(accounting=accounting) as slurm:
        slurm.ask("scontrol", "update", "PartitionName=main", "State=DOWN")
        options = ("--profile", "slurm", *QUICK, "--retries", 0, "--until", "features")
        command, env = project.command("run", project.config, *options), project.env | slurm.env
        with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True) as run:
            try:
                wait_until(lambda: slurm.ask("squeue", "--noheader"))
                slurm.ask("scancel", "--partition=main")
                screen = run.communicate(timeout=120)[1]
            finally:
                run.kill()

        recorded = slurm.ask("sacct", "--allocations", "--parsable2", "--format=State")
    assert ("CANCELLED by" in recorded) == accounting
    assert run.returncode == 1
    assert "CANCELLED" in screen
