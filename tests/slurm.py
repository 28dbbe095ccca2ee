"""A SLURM cluster of one node, which listens on 127.0.0.1 alone."""

import getpass
import os
import shutil
import socket
import subprocess
from contextlib import ExitStack, contextmanager

from project import wait_until

PROGRAMS = ("munged", "mungekey", "slurmctld", "slurmd", "sbatch", "srun")
_SETTINGS = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.sock
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/ctld.pid
SlurmdPidFile={folder}/d.pid
SlurmctldLogFile={folder}/ctld.log
SlurmdLogFile={folder}/d.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
AccountingStorageType=accounting_storage/none
MpiDefault=none
MailProg=/bin/true
{age}
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
ReturnToService=2
NodeName={host} NodeAddr=127.0.0.1 CPUs=2 RealMemory=16000
PartitionName=main Nodes=ALL Default=YES MaxTime=INFINITE State=UP
PartitionName=lab Nodes=ALL MaxTime=INFINITE State=UP
"""


def _free_ports():
    with socket.create_server(("127.0.0.1", 0)) as a, socket.create_server(("127.0.0.1", 0)) as b:
        return a.getsockname()[1], b.getsockname()[1]


class Cluster:
    def __init__(self, folder):
        path = f"{folder}/bin{os.pathsep}{os.environ['PATH']}"
        self.environment = os.environ | {"SLURM_CONF": f"{folder}/slurm.conf", "PATH": path}

    def call(self, *command):
        return subprocess.run(command, env=self.environment, capture_output=True, text=True).stdout

    def jobs(self):
        """Every job that is still remembered, as a dictionary of scontrol's fields."""
        lines = self.call("scontrol", "--oneliner", "show", "jobs").splitlines()
        pairs = ([word.split("=", 1) for word in line.split() if "=" in word] for line in lines)
        return {int(job["JobId"]): job for job in map(dict, pairs) if job}


@contextmanager
def running_cluster(folder, min_job_age=None):
    """Without an age, SLURM forgets a job after its default of 300 s."""
    for name in ("state", "spool", "bin"):
        (folder / name).mkdir()
    host, user = socket.gethostname().split(".")[0], getpass.getuser()
    age = "" if min_job_age is None else f"MinJobAge={min_job_age}"
    settings = _SETTINGS.format(folder=folder, host=host, user=user, ports=_free_ports(), age=age)
    (folder / "slurm.conf").write_text(settings)
    # The executor plugin strips SLURM_CONF, and a bare srun would look for a controller in DNS.
    wrapper = f'#!/bin/sh\nSLURM_CONF={folder}/slurm.conf exec {shutil.which("srun")} "$@"\n'
    (folder / "bin" / "srun").write_text(wrapper)
    (folder / "bin" / "srun").chmod(0o755)
    cluster = Cluster(folder)
    subprocess.run(["mungekey", "--create", f"--keyfile={folder}/munge.key"], check=True)
    files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "log", "seed")]

    with ExitStack() as daemons:

        def start(*command):
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            process = subprocess.Popen(command, env=cluster.environment, **quiet)
            daemons.callback(process.wait, 60)
            daemons.callback(process.terminate)

        start(
            "munged", "--foreground", f"--socket={folder}/munge.sock", "--origin=127.0.0.1", *files
        )
        wait_until((folder / "munge.sock").exists, 30)
        start("slurmctld", "-D")
        start("slurmd", "-D")
        wait_until(lambda: "idle" in cluster.call("sinfo"), 60)
        daemons.callback(cluster.call, "scancel", f"--user={user}")
        yield cluster
