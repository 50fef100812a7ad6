import pytest

from phrasemill.core.errors import InvalidInput


@pytest.mark.parametrize(
    "topic",
    [
        "<top>\n<num> Number: 7\n<title>\n{}\n\n<desc> Description:\nMore.\n</top>\n",
        "<top>\n<num> Number: 7\n<title> Topic: {}\n<desc> More.\n</top>\n".replace("Topic: ", "Topic:\n   "),
        "<top>\n<num> Number: MB7 </num>\n<query> {} </query>\n<querytime> today </querytime>\n</top>\n",
        '<topic number="7" type="single">\n<query>{}</query>\n<subtopic number="1">More.</subtopic>\n</topic>\n',
        "<top><num>7</num><EN-title><![CDATA[{}]]></EN-title></top>",
    ],
)
def test_topics_give_their_titles_or_queries(texts, topic):
    content = topic.format("tides of the\n    North Sea") + topic.format("R&D")
    assert texts("topics.txt", content) == ["tides of the North Sea", "R&D"]
    assert texts("topics.xml", f'<?xml version="1.0"?>\n<topics>\n{content}</topics>') == texts("topics.txt", None)


def test_another_tag_is_asked_for_and_can_be_chosen(texts):
    content = "<topics>\n<topic>\n<number>7</number>\n<summary>a cough</summary>\n</topic>\n</topics>\n"
    with pytest.raises(InvalidInput, match=r"no <title>.*'summary'.*read\.columns"):
        texts("topics.xml", content)
    assert texts("topics.xml", content, columns=["summary"]) == ["a cough"]


def test_the_web_tracks_numbers_are_taken_off(texts):
    assert texts("topics.txt", "wt10-51:tea\nwt10-52:ratio 3:1\n") == ["tea", "ratio 3:1"]
