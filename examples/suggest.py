"""Suggest earlier questions: flask --app 'examples/suggest.py:create_app("STATE")' run"""

import threading
from dataclasses import asdict

from flask import Flask, request

from wed_spark import WedError, open_corpus


def create_app(state: str, seconds_between_looks: float = 60) -> Flask:
    app, corpus = Flask(__name__), open_corpus(state)
    stop = app.extensions["stop"] = threading.Event()  # set it to follow no longer

    def follow_the_nights() -> None:
        nonlocal corpus
        while not stop.wait(seconds_between_looks):
            try:
                if not corpus.is_current():
                    corpus = open_corpus(state)  # requests use the old one until this returns
            except (WedError, OSError):
                app.logger.exception("Still serving run %s", corpus.run)

    @app.get("/similar")
    def similar() -> dict:
        current = corpus
        matches = current.search(request.args.get("q", ""), k=5)
        return {"run": current.run, "matches": [asdict(match) for match in matches]}

    threading.Thread(target=follow_the_nights, daemon=True).start()
    return app
