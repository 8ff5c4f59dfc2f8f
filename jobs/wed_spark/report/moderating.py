"""merges.html and review.html: the pages on which a moderator answers."""

import base64
import hashlib
import json
from collections.abc import Iterable, Sequence
from typing import Any

from markupsafe import Markup

from wed_spark.engine.judge import DOUBTED
from wed_spark.report.marking import Folded, beside
from wed_spark.report.page import Heading, as_json, render, source
from wed_spark.report.queue import Question
from wed_spark.report.sheet import HEADER, Call, Post, up_to_the_answer
from wed_spark.report.survey import DOUBTS, MERGES, NEWEST, SUGGESTED, Survey

_POSTS_AT_ONCE = 50


def merges_page(heading: Heading, calls: Sequence[Call], survey: Survey, most_bytes: int) -> str:
    """Render a run's merges, and the newest posts to look up."""
    cards = _fitting((_card(heading, Question(MERGES, [call])) for call in calls), most_bytes)
    rows = [[e.post.id, e.label, e.group, e.post.group_size] for e in survey.pile(NEWEST)]
    parts = (
        as_json(rows[at : at + _POSTS_AT_ONCE])[1:-1] for at in range(0, len(rows), _POSTS_AT_ONCE)
    )
    posts = _fitting(parts, most_bytes)
    return render(
        "merges.html",
        **_scripted(heading, "merges.js", "-merges"),
        cards=cards,
        merges=survey.count(tonight=True, merged=True),
        posts=Markup(",").join(posts),
        listed=min(len(rows), len(posts) * _POSTS_AT_ONCE),
        total=survey.count(),
    )


def review_page(
    heading: Heading, questions: Sequence[Question], survey: Survey, most_bytes: int
) -> str:
    """Render the queue."""
    cards = _fitting((_card(heading, question) for question in questions), most_bytes)
    return render(
        "review.html",
        **_scripted(heading, "review.js", ""),
        cards=cards,
        only_in_the_sheet=len(questions) - len(cards),
        more_suggested=survey.count(suggested=True) - len(survey.pile(SUGGESTED)),
        more_doubted=survey.count(stop=DOUBTED) - len(survey.pile(DOUBTS)),
    )


def _scripted(heading: Heading, name: str, ending: str) -> dict[str, Any]:
    """A page's policy lets one script run, known by its hash."""
    script = source("answers.js") + source(name)
    tenant = f"-{heading.folder}" if heading.folder else ""
    file = f"decisions-run-{heading.run}{tenant}{ending}.csv"
    return {
        "heading": heading,
        "link": heading.link,
        "sheet": {"name": file, "header": HEADER, "link": heading.link},
        "script": Markup(script),
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }


def _card(heading: Heading, question: Question) -> Markup:
    post, earlier = question.calls[0].other, [call.kept for call in question.calls]
    card = render(
        "card.html",
        link=heading.link,
        kind=question.kind,
        post=_shown(post, earlier),
        calls=[(call, _shown(call.kept, [post])) for call in question.calls],
        pairs=[{"key": _key(call), "line": up_to_the_answer(call)} for call in question.calls],
    )
    return Markup(card)


def _shown(post: Post, others: Sequence[Post]) -> tuple[Post, Folded, Folded]:
    text = beside(post.text, [other.text for other in others])
    return post, text, beside(post.body or "", [other.body or "" for other in others])


def _fitting(parts: Iterable[Markup], most_bytes: int) -> list[Markup]:
    """Return the first parts, as many as fit."""
    kept = []
    for part in parts:
        if (most_bytes := most_bytes - len(part.encode())) < 0:
            break
        kept.append(part)
    return kept


def _key(call: Call) -> str:
    """Name an answer in the browser by what it answers, so that no other pair can inherit it."""
    posts = sorted([post.id, post.text, post.body or ""] for post in (call.kept, call.other))
    return hashlib.sha256(json.dumps(posts).encode()).hexdigest()[:24]
