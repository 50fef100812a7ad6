"""Two workers in one Gloo group, whose timeout is far shorter than their preparation."""

import os
import subprocess
import sys

WORKER = """
import datetime, sys, time, torch, torch.distributed as dist
from phrasemill.training import run
folder, rank = sys.argv[1], int(sys.argv[2])
dist.init_process_group("gloo", f"file://{folder}/group", rank=rank, world_size=2)
dist.distributed_c10d._set_pg_timeout(datetime.timedelta(seconds=0.5))

def train(*_):
    with run._leader_first():
        time.sleep(1.5)
    print("prepared", flush=True)
    sys.stdin.read() if rank else dist.all_reduce(torch.zeros(1))

run.train = train
run.train_on_worker([folder, "job"], "cpu")
"""


def test_preparation_may_be_slow_but_a_hung_peer_is_raised_to_ray(tmp_path):
    how = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    how |= {"text": True, "env": os.environ | {"GLOO_SOCKET_IFNAME": "lo"}}
    leader, hung = (subprocess.Popen([sys.executable, "-c", WORKER, tmp_path, rank], **how) for rank in "01")
    with leader, hung:
        printed, errors = leader.communicate(timeout=120)
        hung.kill()
    assert printed == "prepared\n"
    assert leader.returncode == 1 and "Timed out" in errors
