import pytest

from phrasemill.core.errors import Cancelled, InvalidInput
from phrasemill.training import slots


def give_up():
    raise Cancelled("it had to wait")


def test_jobs_at_once_follow_the_devices(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert slots.jobs_at_once() == 1
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,5,7")
    assert slots.jobs_at_once() == 3
    monkeypatch.setenv("PHRASEMILL_TRAINING_JOBS", "many")
    with pytest.raises(InvalidInput, match="whole number"):
        slots.jobs_at_once()


def test_no_two_jobs_share_a_gpu(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,5,7")
    with slots.reserved(1, "auto", give_up) as first, slots.reserved(2, "cuda", give_up) as second:
        assert (first["CUDA_VISIBLE_DEVICES"], second["CUDA_VISIBLE_DEVICES"]) == ("2", "5,7")
        with slots.reserved(1, "cpu", give_up) as third:
            assert "CUDA_VISIBLE_DEVICES" not in third
        with pytest.raises(Cancelled), slots.reserved(1, "auto", give_up):
            pass
    with slots.reserved(3, "auto", give_up) as again:
        assert again["CUDA_VISIBLE_DEVICES"] == "2,5,7"
