"""The page in Chromium, opened from a file as raters open it."""

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait

pytestmark = pytest.mark.slow

MARKUP = "</script><img src=x onerror=\"document.title='ran'\"> {{ 7 * 7 }} &amp;"


class Page:
    def __init__(self, browser, folder):
        self.browser, self.folder = browser, folder
        browser.execute_cdp_cmd("Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(folder)})

    def start(self, review, rater):
        (path := self.folder / "review.html").write_text(review.page, encoding="utf-8")
        self.browser.get(path.as_uri())
        self["rater"].send_keys(rater, Keys.ENTER)

    def __getitem__(self, name):
        return self.browser.find_element("id", name)

    def press(self, *keys):
        ActionChains(self.browser).send_keys(*keys).perform()

    def download(self):
        self.press("d")
        (file,) = WebDriverWait(self.browser, 30, 0.05).until(lambda _: list(self.folder.glob("ratings-*.csv")))
        return file.read_text(encoding="utf-8")


@pytest.fixture
def page(browser, tmp_path):
    yield Page(browser, tmp_path)
    assert browser.get_log("browser") == []


def test_ratings_by_keyboard_come_back_as_figures(client, page):
    review = client.create_review({"fine": ["fine 1", "fine 2", "fine 3"], "poor": ["poor 1", "poor 2", "fine 3"]})
    page.start(review, 'Gub, "the judge"')
    assert page["count"].text == '0 rated by Gub, "the judge" (model-labelled)'
    for _ in range(5):
        page.press("g" if page["text"].text.startswith("fine") else "B")
    assert "Every item is rated" in page["message"].text
    (panel,) = client.tally_review(review.key, {"file": page.download()}, rater_kind="person").panels
    assert (panel.label, panel.raters) == ("model-labelled", ['Gub, "the judge"'])
    assert [system.good for system in panel.systems] == [1, pytest.approx(1 / 3)]


def test_moving_undoing_and_clicking(page, review):
    page.start(review, "mover")
    page.press(Keys.LEFT, "g", "b", Keys.RIGHT, "g", Keys.LEFT, Keys.LEFT, Keys.LEFT)
    assert (page["position"].text, page["bad"].get_attribute("aria-pressed")) == ("Item 2 of 200", "true")
    page["good"].click()
    assert page["position"].text == "Item 3 of 200"
    page.press("u", "u")
    ActionChains(page.browser).key_down(Keys.ALT).send_keys("g").key_up(Keys.ALT).perform()
    page.browser.execute_script("document.dispatchEvent(new KeyboardEvent('keydown', {key: 'g', repeat: true}))")
    assert [row.split(",")[:2] for row in page.download().splitlines()[1:]] == [
        [f"{review.key.id}-1", "good"],
        [f"{review.key.id}-2", "bad"],
    ]


def test_ratings_survive_a_reload_and_belong_to_their_rater(page, review):
    page.start(review, "first")
    page.press("g", "g", "b")
    page.start(review, "second")
    assert page["position"].text == "Item 1 of 200"
    page.start(review, "First ")
    assert page["position"].text == "Item 4 of 200"


def test_without_storage_the_page_works_and_says_so(page, review):
    page.start(review, "private")
    page.browser.execute_script("Storage.prototype.setItem = () => { throw new Error('full') }")
    page.press("g", "b")
    assert "cannot keep your ratings" in page["message"].text
    assert len(page.download().splitlines()) == 3


def test_markup_stays_text_and_nothing_is_loaded(client, page):
    review = client.create_review({"a": [MARKUP]}, sources=[MARKUP], options={"question": MARKUP})
    page.start(review, "=1+1")
    assert page["text"].text == page["source"].text == page.browser.find_element("tag name", "h1").text == MARKUP
    assert page.browser.title == f"Review {review.key.id}"
    assert page.browser.execute_script("return performance.getEntriesByType('resource')") == []
    page.press("g")
    assert '"\'=1+1"' in page.download()
