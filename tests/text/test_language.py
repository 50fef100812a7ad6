import polars as pl
import pytest

from phrasemill.text.language import main_language


@pytest.mark.parametrize(
    ("texts", "language"),
    [
        (["cheap flights", "xbox 360", "weather today"], "en"),
        (["günstige Flüge", "iphone hülle", "wetter heute"], "de"),
        (["红色椅子", "iphone 手机壳", "nike"], "zh"),
        (["東京 天気", "安いホテル", "株価"], "ja"),
        (["погода сегодня"], "ru"),
        (["xqzt vbnm", "12345"], "en"),
        ([], "en"),
    ],
)
def test_the_main_language(texts, language):
    assert main_language(pl.Series(texts, dtype=pl.String)) == language
