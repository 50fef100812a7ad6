import itertools
import os
import shutil
import stat
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from fixtures.killing import killed_at

from phrasemill.core import outputs
from phrasemill.core.errors import InvalidInput


def contents(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


def write_file(path):
    with outputs.atomic_file(path) as draft:
        draft.write_text("new")


def write_folder(path):
    with outputs.atomic_folder(path.parent) as draft:
        (draft / path.name).write_text("new")


either_way = pytest.mark.parametrize("write", [write_file, write_folder])


def test_a_failure_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), outputs.atomic_folder(tmp_path / "a" / "b") as draft:
        (draft / "half").write_text("x")
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_success_replaces_its_own_files_and_keeps_the_rest(tmp_path):
    for name in ("report", "notes", "stale"):
        (tmp_path / name).write_text("old")
    with outputs.atomic_folder(tmp_path, [tmp_path / "stale", tmp_path / "report"]) as draft:
        (draft / "report").write_text("new")
    assert contents(tmp_path) == {"report": "new", "notes": "old"}


def test_a_path_below_a_file_is_refused(tmp_path):
    (tmp_path / "model.safetensors").touch()
    with pytest.raises(InvalidInput, match="not a writable folder"):
        outputs.check_destination(tmp_path / "model.safetensors" / "out")


@either_way
@pytest.mark.parametrize("mode", [0o600, 0o664, 0o440])
def test_a_replaced_file_keeps_its_mode_and_owner(tmp_path, write, mode):
    (path := tmp_path / "out.txt").write_text("old")
    owner = (os.getuid(), os.getgid()) if os.getuid() else (4321, 8765)
    os.chown(path, *owner)
    path.chmod(mode)
    write(path)
    status = path.stat()
    assert (path.read_text(), stat.S_IMODE(status.st_mode), (status.st_uid, status.st_gid)) == ("new", mode, owner)


@either_way
@pytest.mark.parametrize("disk", [None, "/dev/shm"])
@pytest.mark.parametrize("dangles", [False, True])
def test_a_link_is_written_through(tmp_path, write, disk, dangles):
    with tempfile.TemporaryDirectory(dir=disk if disk and Path(disk).is_dir() else None) as elsewhere:
        (link := tmp_path / "out.txt").symlink_to(Path(elsewhere, "target"))
        if not dangles:
            link.write_text("old")
        write(link)
        assert link.is_symlink() and contents(Path(elsewhere)) == {"target": "new"}


def test_a_loop_of_links_is_refused(tmp_path):
    (tmp_path / "out.txt").symlink_to("out.txt")
    with pytest.raises(InvalidInput, match="loop"):
        write_file(tmp_path / "out.txt")


@either_way
def test_a_pipe_gets_the_content_and_stays_a_pipe(tmp_path, write):
    os.mkfifo(pipe := tmp_path / "out.txt")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write(pipe)
        assert reader.read() == "new" and pipe.is_fifo()


def test_a_kill_at_any_point_mixes_no_files_and_the_next_command_clears_up(tmp_path):
    old = dict.fromkeys(["report.json", "a.txt", "gone.txt", "model/model.json", "model/weights"], "old")
    new = dict.fromkeys(old.keys() - {"gone.txt"}, "new")

    def fill(folder, files):
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)

    def replace():
        with outputs.atomic_folder(out, [out / "gone.txt"]) as draft:
            fill(draft, new)

    ends = []
    for step in itertools.count():
        fill(out := tmp_path / str(step), old | {"notes": "mine"})
        if not killed_at(step, replace):
            break
        seen = {name: text for name, text in contents(out).items() if name in old}
        assert len(set(seen.values())) <= 1 and ("report.json" not in seen or seen in (old, new))
        outputs.check_destination(out, folder=True)
        ends.append({name: text for name, text in contents(out).items() if text})  # An empty lock stays for a minute.
    assert ends[0] == old | {"notes": "mine"} and ends[-1] == new | {"notes": "mine"}
    assert all(end in (ends[0], ends[-1]) for end in ends)


def test_a_copy_of_a_killed_writers_draft_moves_nothing(tmp_path):
    (first := tmp_path / "first").mkdir()
    (first / "a").write_text("old")
    assert killed_at(1, lambda: write_folder(first / "a"))
    shutil.copytree(first, copy := tmp_path / "copy")
    for folder in (copy, first):
        outputs.recover(folder)
    assert (contents(copy), contents(first)) == ({"a": "old"}, {"a": "new"})


def test_a_write_removes_dead_drafts_and_neither_live_ones_nor_the_users_folders(tmp_path):
    (tmp_path / ".phrasemill-settings").mkdir()
    assert killed_at(0, lambda: write_file(tmp_path / "a"))
    with outputs.atomic_file(tmp_path / "b") as live:
        live.write_text("live")
        write_file(tmp_path / "c")
    assert sorted(path.name for path in tmp_path.iterdir()) == [".phrasemill-settings", "b", "c"]


def test_writers_at_once_leave_the_files_of_one(tmp_path):
    def write(number):
        with outputs.atomic_folder(tmp_path / "out") as draft:
            for name in "abcd":
                (draft / name).write_text(str(number))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(24)))
    assert len(found := contents(tmp_path)) == 4 and len(set(found.values())) == 1
