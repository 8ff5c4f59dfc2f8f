import json
from contextlib import suppress
from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.spark.storage.object_store import Killed, Store
from wed_spark import WedError
from wed_spark.storage.publishing import command_key, leased, publishing

PARTS = ["scores", "rejected", "report.html"]


def result(text):
    """Some names are the same in every result, and so are the sizes."""
    names = [f"scores/{text}-{n}" for n in range(3)]
    names += ["scores/_SUCCESS", "scores/day=1/part", "rejected/part", "report.html"]
    return {name: f"{text} {name}".encode() for name in names}


def publish(store, text, steps=float("inf"), overwrite=True, into=""):
    """Return whether the run lived to its end."""
    store.steps_left = steps
    with suppress(Killed):
        key = command_key("test", inputs=text)
        with publishing(store.at("out"), "test", PARTS, key, overwrite) as run:
            if not run.finished:
                for name, content in result(text).items():
                    (run.staged / name).write(content)
                run.publish({"product": "wed-spark", "job": "test", "text": text}, into)
    lived, store.steps_left = store.steps_left >= 0, float("inf")
    return lived


def visible(store, into=""):
    """Return the text of the result that a reader finds, having checked that it is whole."""
    top = store.at(f"out/{into}".rstrip("/")).uri + "/"
    files = {name.removeprefix(top): data for name, data in store.files.items() if top in name}
    files = {name: data for name, data in files.items() if not name.startswith(("_wed/", "."))}
    try:
        text = json.loads(files.pop("summary.json"))["text"]
    except (KeyError, ValueError):
        return None
    assert files == result(text)
    return text


def recover(store, steps=float("inf")):
    store.steps_left = steps
    with suppress(Killed), leased(store.at("out"), "another command"):
        pass
    lived, store.steps_left = store.steps_left >= 0, float("inf")
    return lived


def is_committed(store):
    return any(
        n.endswith("ready.json") and data.endswith(b"}\n") for n, data in store.files.items()
    )


def test_a_kill_at_every_step_of_publishing_and_of_recovery_loses_nothing():
    kills, outcomes = 0, set()
    for first in count():
        store = Store(seed=first)
        publish(store, "old")
        if publish(store, "new", first):
            break
        seen = visible(store)
        due = "new" if is_committed(store) or seen == "new" else "old"
        outcomes.add((seen, due))
        for second in count():
            copy = Store(dict(store.files), seed=second)
            lived = recover(copy, second)
            assert visible(copy) in (seen, None, due)
            recover(copy)
            assert visible(copy) == due and not any("/_wed/" in name for name in copy.files)
            kills += 1
            if lived:
                break
    assert outcomes == {("old", "old"), ("old", "new"), (None, "new"), ("new", "new")}
    assert kills > 1_000


@given(
    st.lists(st.tuples(st.sampled_from(["one", "two"]), st.integers(0, 90)), max_size=8),
    st.integers(0, 99),
    st.sampled_from(["", "runs/2"]),
)
def test_any_chain_of_killed_runs_ends_in_the_last_commands_result(runs, seed, into):
    store = Store(seed=seed)
    for text, steps in runs:
        lived = publish(store, text, steps, into=into)
        assert visible(store, into) == text or not lived
    publish(store, "one", into=into)
    assert visible(store, into) == "one"


def killed_inside_the_move():
    store, steps = Store(), count()
    while len(store.under(store.at("out/scores").uri)) < 3:
        store = Store()
        publish(store, "new", next(steps), overwrite=False)
    return store


@pytest.mark.parametrize("text", ["new", "grown"])
def test_a_rerun_needs_no_overwrite_even_if_it_is_killed_too_or_its_input_changed(text):
    for steps in range(20) if text == "new" else [0]:
        store = killed_inside_the_move()
        publish(store, text, steps, overwrite=False)
        if is_committed(store):  # or else it had said its last words
            publish(store, text, overwrite=False)
        assert visible(store) == text


@pytest.mark.parametrize("harm", ["delete", "truncate"])
def test_a_file_lost_between_the_kill_and_the_rerun_is_named_and_nothing_is_deleted(harm):
    whole = killed_inside_the_move().files
    copies = {n: [m for m in whole if m.endswith("/" + n)] for n in result("new")}
    for name, places in copies.items():
        store = Store({n: data for n, data in whole.items() if n not in places})
        store.files |= dict.fromkeys(places if harm == "truncate" else [], b"n")
        before = dict(store.files)
        with pytest.raises(WedError, match=f"{name} (is missing|has 1 bytes)"):
            publish(store, "new")
        assert before.items() <= store.files.items() and visible(store) is None
        assert store.at("out/failure.json").exists()
