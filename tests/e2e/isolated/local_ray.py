"""`--workers 2` starts a private Ray, which contacts nothing and leaves nothing."""

import json

import psutil
from fixtures.models import TINY_LSTM, made_up_queries
from fixtures.servers import wait_until
from fixtures.stack import attempts_to_leave_loopback, settings, write_rows


def test_two_workers_learn_what_one_does(phrasemill, tmp_path):
    log, before = write_rows(tmp_path / "log.txt", made_up_queries(500)), set(psutil.pids())
    flags = [
        "--model",
        "lstm",
        "--json",
        *settings({**TINY_LSTM, "steps": 30, "shape.dropout": 0, "precision": "float32"}),
    ]
    one, two = (
        json.loads(phrasemill("train", log, *flags, "--workers", workers, "--out", tmp_path / str(workers)).stdout)
        for workers in (1, 2)
    )
    assert two["options"]["workers"] == 2
    assert abs(two["dev_loss"]["per_token"] - one["dev_loss"]["per_token"]) < 1e-3
    assert two["dev_loss"]["per_token"] < two["curve"][0]["dev_loss"]["per_token"]
    assert attempts_to_leave_loopback() == 0
    wait_until(
        lambda: all(each.pid in before or each.status() == psutil.STATUS_ZOMBIE for each in psutil.process_iter()), 10
    )
