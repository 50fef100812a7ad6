"""Renders a review as one self-contained HTML page, which may run only its own script and may load nothing."""

import base64
import hashlib
from collections.abc import Sequence
from importlib.resources import files

import jinja2

from phrasemill.evaluation.review.sampling import Item


def render(review_id: str, items: Sequence[Item], question: str) -> str:
    template, style, script = (
        (files(__package__) / f"page.{kind}").read_text(encoding="utf-8") for kind in ("html", "css", "js")
    )
    return (
        jinja2.Environment(autoescape=True)
        .from_string(template)
        .render(
            review={"id": review_id, "items": [item._asdict() for item in items]},
            question=question,
            style=style,
            script=script,
            sha256=lambda text: base64.b64encode(hashlib.sha256(text.encode()).digest()).decode(),
        )
    )
