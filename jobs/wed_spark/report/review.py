"""review.html: the review sample, a pair at a time."""

import base64
import hashlib
import json
from collections.abc import Sequence

from markupsafe import Markup

from wed_spark.report.marking import marked
from wed_spark.report.page import render, source
from wed_spark.report.sheet import HEADER, Call, up_to_the_answer


def review_page(calls: Sequence[Call], run: int, threshold: float) -> str:
    """Render the page. Its policy lets one script run, known by its hash."""
    script = source("review.js")
    pairs = [{"key": _key(call), "line": up_to_the_answer(call)} for call in calls]
    return render(
        "review.html",
        run=run,
        threshold=threshold,
        calls=[(call, marked(call.kept.text, call.other.text)) for call in calls],
        sheet={"name": f"decisions-run-{run}.csv", "header": HEADER, "pairs": pairs},
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _key(call: Call) -> str:
    """Name an answer in the browser by what it answers, so that no other pair can inherit it."""
    posts = sorted([post.id, post.text, post.body or ""] for post in (call.kept, call.other))
    return hashlib.sha256(json.dumps(posts).encode()).hexdigest()[:24]
