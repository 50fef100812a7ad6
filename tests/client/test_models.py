import pytest

from phrasemill.client.models import check_model_destination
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
