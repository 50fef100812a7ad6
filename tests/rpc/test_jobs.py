"""Jobs: one run for one key, whoever asks, and a true state whatever happens to the process."""

import os
import sqlite3
import threading
from contextlib import ExitStack, closing

import pytest
from fixtures.servers import wait_until

from phrasemill.core import errors, leases, pruning
from phrasemill.core.store import Store
from phrasemill.rpc import jobs as module
from phrasemill.rpc.job_table import JobTable
from phrasemill.v1 import jobs_pb2 as pb
from phrasemill.v1.cleaning_result_pb2 import CleaningResult
from phrasemill.v1.synthesis_pb2 import SynthesizeRequest as Request


@pytest.fixture
def open_jobs():
    """Each call stands for another process with the same home."""
    with ExitStack() as stack:
        yield lambda: stack.enter_context(closing(module.Jobs("test", Store(), at_once=1, served=True)))


@pytest.fixture
def jobs(open_jobs):
    return open_jobs()


def quick(job):
    with (store := Store()).draft() as draft:
        (draft / "rows").write_text(job.id)
        return CleaningResult(corpus=store.publish(draft, "queries"))


def endless(job):
    (job.folder / "saved").write_bytes(b"x" * 100)
    job.progress(1, 1)
    wait_until(job.check)


def never(job):
    raise AssertionError("it ran again")


def submit(jobs, work, name="a", version=1, key="", **options):
    return jobs.submit("step", version, Request(sources=name, options=options), work, key=key)


def start(jobs, name="a"):
    job = submit(jobs, endless, name)
    wait_until(lambda: jobs.get(job.id).progress.done)
    return job


def end(jobs, job):
    return list(jobs.watch(job.id, lambda: None))[-1]


def died(home):
    """What a killed server leaves: a row, and no lock."""
    job = pb.Job(id="step-1", state=pb.JOB_STATE_RUNNING)
    JobTable(home / "jobs/test/jobs.sqlite").add(job, Request(), True)
    return job


def test_a_repeat_returns_the_result_until_it_is_deleted(jobs, open_jobs):
    done = end(jobs, submit(jobs, quick, seed=1))
    assert done.state == pb.JOB_STATE_SUCCEEDED and not list((Store().root / "work").iterdir())
    assert submit(open_jobs(), never, seed=1, concurrency=3) == done  # An operational option is not in the key.
    others = [{"seed": 2}, {"seed": 1, "version": 2}, {"seed": 1, "key": "k"}, {"seed": 1, "name": "b"}]
    assert len({done.id, *(submit(jobs, quick, **how).id for how in others)}) == 5
    Store().delete(done.cleaning.corpus.id)
    assert end(jobs, submit(jobs, quick, seed=1)).cleaning.corpus.id in Store()


def test_many_callers_share_one_run(open_jobs):
    runs, both = [], [open_jobs(), open_jobs()]

    def work(job):
        runs.append(job.id)
        return quick(job)

    callers = [threading.Thread(target=lambda each=each: end(each, submit(each, work))) for each in both * 8]
    for act in (threading.Thread.start, threading.Thread.join):
        for caller in callers:
            act(caller)
    assert len(runs) == 1


def test_a_cancelled_job_resumes_with_its_saved_work(jobs, open_jobs):
    job = start(jobs)
    open_jobs().cancel(job.id)
    assert end(jobs, job).state == pb.JOB_STATE_CANCELLED
    resumed = submit(jobs, lambda job: quick(job) if (job.folder / "saved").exists() else never(job))
    assert end(jobs, resumed).state == pb.JOB_STATE_SUCCEEDED


def test_a_repeat_does_not_join_a_job_that_is_being_cancelled(jobs):
    release = threading.Event()
    job = submit(jobs, lambda job: release.wait(60) and job.check())
    wait_until(lambda: jobs.count(pb.JOB_STATE_RUNNING))
    jobs.cancel(job.id)
    with pytest.raises(errors.Unavailable, match="still stopping"):
        submit(jobs, quick)
    release.set()


def test_a_full_queue_refuses_and_a_waiting_job_is_cancelled_at_once(jobs):
    start(jobs)
    waiting = [submit(jobs, never, str(number)) for number in range(module.MAX_UNFINISHED - 1)]
    with pytest.raises(errors.Exhausted) as caught:
        submit(jobs, never, "one more")
    assert caught.value.reason == "QUEUE_FULL" and jobs.count(pb.JOB_STATE_QUEUED) == len(waiting)
    assert {jobs.cancel(waiting[5].id).state for _ in range(2)} == {pb.JOB_STATE_CANCELLED}
    assert submit(jobs, never, "one more").state == pb.JOB_STATE_QUEUED


@pytest.mark.parametrize("error", [ValueError, BaseException])
def test_a_failure_is_recorded_without_its_text_and_can_be_retried(jobs, error):
    def work(job):
        raise error("a private query")

    failed = end(jobs, submit(jobs, work))
    assert (failed.state, failed.failure.code) == (pb.JOB_STATE_FAILED, "INTERNAL") and "private" not in str(failed)
    assert end(jobs, submit(jobs, quick)).state == pb.JOB_STATE_SUCCEEDED


def test_a_full_disk_is_reported_though_it_cannot_be_recorded(jobs, monkeypatch):
    def full(self, job):
        raise sqlite3.OperationalError("database or disk is full")

    with monkeypatch.context() as patch:
        patch.setattr(JobTable, "update", full)
        assert end(jobs, submit(jobs, quick)).failure.reason == "DISK_FULL"
    assert end(jobs, submit(jobs, quick)).state == pb.JOB_STATE_SUCCEEDED


def test_a_stop_interrupts_running_and_waiting_jobs_and_a_start_resumes_them(jobs, open_jobs):
    accepted = [start(jobs), submit(jobs, never, "b")]
    unwanted = submit(jobs, never, "c")
    jobs.close()
    with pytest.raises(errors.Unavailable):
        submit(jobs, never, "d")
    after = open_jobs()
    assert {job.state for job in after.newest(9)} == {pb.JOB_STATE_INTERRUPTED}
    assert after.cancel(unwanted.id).state == pb.JOB_STATE_CANCELLED
    after.resume(lambda _, request: submit(after, quick, Request.FromString(request).sources))
    assert [end(after, job).state for job in accepted] == [pb.JOB_STATE_SUCCEEDED] * 2
    assert after.get(unwanted.id).state == pb.JOB_STATE_CANCELLED


def test_a_job_that_keeps_killing_its_server_fails(jobs, home):
    job, tries = died(home), []

    def crash(*_):
        tries.append(1)
        raise SystemExit

    assert jobs.get(job.id).state == pb.JOB_STATE_INTERRUPTED
    for _ in range(module.MAX_CRASHES - 1):
        with pytest.raises(SystemExit):
            jobs.resume(crash)
    jobs.resume(crash)
    assert jobs.get(job.id).failure.reason == "JOB_KILLS_SERVER" and len(tries) == module.MAX_CRASHES - 1


@pytest.mark.parametrize(
    ("error", "state"),
    [
        (errors.Unavailable, pb.JOB_STATE_INTERRUPTED),
        (errors.NotFound, pb.JOB_STATE_FAILED),
        (None, pb.JOB_STATE_FAILED),
    ],
)
def test_a_job_that_cannot_resume_says_so(jobs, home, error, state):
    def refuse(*_):
        if error:
            raise error("no")

    job = died(home)
    jobs.resume(refuse)
    assert jobs.get(job.id).state == state


def test_pruning_spares_running_and_recent_work(jobs):
    jobs.cancel((stopped := start(jobs, "stopped")).id)
    running = start(jobs, "running")
    assert jobs.prune(1, False) == 0
    for path in (Store().root / "work").rglob("*"):
        os.utime(path, (0, 0))
    assert jobs.prune(1, True) == 100 and list(Store().root.glob(f"work/{stopped.id}.*/saved"))
    assert jobs.prune(1, False) == 100
    assert [path.stem for path in (Store().root / "work").iterdir()] == [running.id]


def test_pruning_removes_the_records_that_no_repeat_can_use_and_every_lock(jobs, home):
    kept, deleted = (end(jobs, submit(jobs, quick, name)) for name in "ab")
    Store().delete(deleted.cleaning.corpus.id)
    end(jobs, jobs.cancel(start(jobs, "cancelled").id))
    to_resume = died(home)
    (home / "jobs/test/step-2.lock").touch()
    assert jobs.prune(1, False) == 0 and jobs.prune(0, True) == 100 and len(jobs.newest(9)) == 4
    jobs.prune(0, False)
    assert {job.id for job in jobs.newest(9)} == {kept.id, to_resume.id}
    assert not list(home.glob("jobs/test/step-*.lock")) and submit(jobs, never, "a") == kept


def test_two_homes_on_one_store_leave_each_others_work_alone(store, elsewhere, open_jobs, monkeypatch):
    job = start(open_jobs())
    monkeypatch.setenv("PHRASEMILL_STORE", store.uri)
    theirs, other = elsewhere(store), open_jobs()
    (saved,) = store.root.glob("work/*/saved")
    store.push(saved)
    done = end(other, submit(other, quick))
    assert (done.id, done.state) == (job.id, pb.JOB_STATE_SUCCEEDED)
    monkeypatch.setattr(pruning, "DAY", 0)
    other.prune(0, False)
    pruning.sweep(theirs, 0, False)
    assert store.pull(saved) and saved.parent.name in leases.leased(theirs)


def test_a_job_resumes_in_a_folder_that_has_no_owner_in_its_name(jobs):
    job = end(jobs, jobs.cancel(start(jobs).id))
    (folder,) = Store().root.glob("work/*")
    folder.rename(folder.with_name(job.id))
    resumed = submit(jobs, lambda job: quick(job) if (job.folder / "saved").exists() else never(job))
    assert end(jobs, resumed).state == pb.JOB_STATE_SUCCEEDED


def test_a_newer_table_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "jobs")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(errors.CannotProceed, match="newer"):
        JobTable(tmp_path / "jobs")
