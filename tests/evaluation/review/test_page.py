"""The page in Chromium, opened from a file as raters open it."""

from contextlib import contextmanager

import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait

from phrasemill.core.errors import InvalidInput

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

    def ready(self):
        """Waits until a mark would count."""
        WebDriverWait(self.browser, 30, 0.02).until(lambda _: self["good"].get_attribute("aria-disabled") == "false")

    def reach(self, place):
        WebDriverWait(self.browser, 30, 0.02).until(lambda _: self["position"].text == f"Item {place} of 200")

    def press(self, *keys):
        for key in keys:
            self.ready()
            ActionChains(self.browser).send_keys(key).perform()

    def key_down(self, key, code, **more):
        """As the keyboard sends it, with what the browser itself does for the key."""
        event = {"type": "keyDown", "key": key, "code": code, **more}
        self.browser.execute_cdp_cmd("Input.dispatchKeyEvent", event)

    def marks(self):
        return [row.split(",")[1] for row in self.download().splitlines()[1:]]

    def download(self):
        self.press("d")
        (file,) = WebDriverWait(self.browser, 30, 0.05).until(lambda _: list(self.folder.glob("ratings-*.csv")))
        return file.read_text(encoding="utf-8")

    @contextmanager
    def second_tab(self):
        first = self.browser.current_window_handle
        self.browser.switch_to.new_window("tab")
        second, stored = self.browser.current_window_handle, "return Object.entries(localStorage).sort()"
        try:
            yield
            # Storage reaches other tabs asynchronously, so the tab stays open until the first has its last write.
            written = self.browser.execute_script(stored)
            self.browser.switch_to.window(first)
            WebDriverWait(self.browser, 30, 0.02).until(lambda browser: browser.execute_script(stored) == written)
        finally:
            self.browser.switch_to.window(second)
            self.browser.close()
            self.browser.switch_to.window(first)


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


def test_another_question_starts_with_nothing_rated(client, page):
    first, second = (
        client.create_review({"a": ["x", "y"]}, options={"question": text}) for text in ("Clear?", "Kind?")
    )
    page.start(first, "asked twice")
    page.press("g")
    with pytest.raises(InvalidInput, match="not in review"):
        client.tally_review(second.key, {"file": page.download()})
    page.start(second, "asked twice")
    assert page["count"].text.startswith("0 rated")


def test_a_double_tap_is_one_mark(page, review):
    page.start(review, "hasty")
    ActionChains(page.browser).double_click(page["good"]).perform()
    page.ready()
    # In one script, so that a busy machine cannot put a pause between the taps.
    page.browser.execute_script("for (const key of 'bbg') document.dispatchEvent(new KeyboardEvent('keydown', {key}))")
    page.ready()
    page.browser.execute_script("arguments[0].dispatchEvent(new MouseEvent('click', {detail: 2}))", page["good"])
    assert page.marks() == ["good", "bad"]


def test_holding_enter_is_one_mark_and_each_new_press_another(page, review):
    page.start(review, "heavy")
    page.browser.execute_script("arguments[0].focus()", page["bad"])
    for is_repeat, rated in [(False, 1), (True, 1), (False, 2)]:
        page.ready()
        page.key_down("Enter", "Enter", text="\r", windowsVirtualKeyCode=13, autoRepeat=is_repeat)
        assert page["count"].text.startswith(f"{rated} rated")


def test_space_or_enter_after_a_click_rates_nothing(page, review):
    page.start(review, "scroller")
    page["good"].click()
    page.press(Keys.SPACE, Keys.ENTER)
    assert page.marks() == ["good"]


def test_keys_work_on_other_layouts(page, review):
    page.start(review, "polyglot")
    russian, greek, dvorak, turkish = ("п", "KeyG"), ("Β", "KeyB"), ("g", "KeyU"), ("ç", "KeyB")
    for key in (russian, greek, dvorak, turkish, ("и", "KeyB"), ("г", "KeyU")):
        page.ready()
        page.key_down(*key)
    assert page.marks() == ["good", "bad", "good"]


def test_a_tab_follows_the_marks_of_another_and_undoes_only_its_own(page, review):
    page.start(review, f"two tabs {page.folder.name}")
    page.press("g")
    with page.second_tab():
        page.start(review, f"two tabs {page.folder.name}")
        page.reach(2)  # The first tab's mark may arrive after the start.
        for key, place in ((Keys.LEFT, 1), ("b", 2), ("b", 3)):
            page.press(key)
            page.reach(place)
    page.reach(3)
    page.press("g", "u", "u")
    assert "another tab" in page["message"].text
    assert page.marks() == ["bad", "bad"]


def test_a_tab_that_has_not_heard_of_a_mark_does_not_overwrite_it(page, review):
    page.start(review, "stale tab")
    # A tab's own write fires no event in it, as when the browser has frozen the tab.
    page.browser.execute_script("localStorage.setItem(storageKey, JSON.stringify({[items[0].id]: 'good'}))")
    page.press("b")
    assert "another tab" in page["message"].text and page["position"].text == "Item 2 of 200"
    assert page.marks() == ["good"]
