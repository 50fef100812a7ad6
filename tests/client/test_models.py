import json

import pytest

from phrasemill.client.model_folders import check_model_destination
from phrasemill.core.errors import InvalidInput


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("model.safetensors", ""),
        ("model.json", '{"learner": {}}'),
        ("model.json", '{"format_version": 1, "task": "queries"}'),
    ],
)
def test_another_kind_of_model_is_not_written_over(name, content, tmp_path):
    (tmp_path / name).write_text(content)
    with pytest.raises(InvalidInput, match="another kind of model"):
        check_model_destination(tmp_path, "paraphrase")
    (tmp_path / "model.json").write_text('{"format_version": 1, "task": "paraphrase"}')
    check_model_destination(tmp_path, "paraphrase")


def test_a_saved_model_leaves_nothing_of_the_last_and_a_private_one_is_its_owners(client, tmp_path):
    def stored(privacy, *more):
        (folder := tmp_path / privacy).mkdir()
        card = json.dumps({"format_version": 1, "task": "queries", "privacy": privacy})
        for name in ("model.json", *more):
            (folder / name).write_text(card)
        return client.upload("generation", "model", list(folder.iterdir()))

    client.download(stored("rules", "seen.bin"), out := tmp_path / "out")
    assert [path.stat().st_mode & 0o077 for path in out.iterdir()] == [0, 0]
    client.download(stored("public"), out)
    assert [path.name for path in out.iterdir()] == ["model.json"]
