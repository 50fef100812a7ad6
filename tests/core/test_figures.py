from phrasemill.core.figures import show


def test_figures_are_short_and_keep_their_precision():
    values = [0, 0.004, 0.5, 10.25, 99.97, 3091.4]
    assert [show(value) for value in values] == ["0.0000", "0.00400", "0.500", "10.2", "100", "3,091"]
    assert show(0.1234, is_share=True) == "12.3%"
