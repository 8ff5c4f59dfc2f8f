"""Text to score on one core: WED beside its peers, and where WED's time goes."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
from gensim.models import KeyedVectors
from huggingface_hub import hf_hub_download
from rapidfuzz.distance import Indel
from rapidfuzz.process import cpdist
from tokenizers import Tokenizer

from bench.data import quora
from wed_core import kernel
from wed_core.arrays import Floats
from wed_core.baselines import embedding_cosine
from wed_core.blocks import blocks
from wed_core.metrics import Objective
from wed_core.scratch import Scratch
from wed_core.tokens import tokenize
from wed_spark import load_model
from wed_spark.model.encoder import Encoder, as_arrow

Method = Callable[[Sequence[str], Sequence[str]], Any]
_PAIRS_FOR_SLOW_METHODS = 2_000


def measure_methods(data: Path) -> Iterator[tuple[str, float, float]]:
    """Yield each method's name, best pairs/s of three with its words cached, and test accuracy."""
    pairs, dev, test = (quora(data, name) for name in ("pairs", "dev", "test"))
    words = {
        word
        for part in (pairs, dev, test)
        for text in (*part.question1, *part.question2)
        for word in tokenize(text)
    }
    default, boosted = load_model(), load_model("en-boosted-1")
    methods: dict[str, tuple[Method, int | None]] = {
        "wmdistance": (_wmdistance(sorted(words)), _PAIRS_FOR_SLOW_METHODS),
        "WED default": (default.score, None),
        "WED default, cold cache": (lambda a, b: load_model().score(a, b), None),
        "WED default, with conflicts": (lambda a, b: default.judge(a, b).score, None),
        "WED en-boosted-1": (boosted.score, None),
        "RapidFuzz on tokens": (_rapidfuzz, None),
        "cosine of summed vectors": (_cosine(), None),
        "MiniLM": (_minilm(), _PAIRS_FOR_SLOW_METHODS // 8),
    }
    for name, (method, limit) in methods.items():
        lefts, rights = list(pairs.question1[:limit]), list(pairs.question2[:limit])
        rate = len(lefts) / min(_seconds(method, lefts, rights) for _ in range(3))
        tuning = dev[:_PAIRS_FOR_SLOW_METHODS] if limit else dev
        scores = np.asarray(method(list(tuning.question1), list(tuning.question2)))
        threshold, _ = Objective().best(scores, tuning.is_duplicate.to_numpy() == 1, 0.05)
        verdicts = np.asarray(method(list(test.question1), list(test.question2))) >= threshold
        yield name, rate, float((verdicts == test.is_duplicate).mean())


def _seconds(method: Method, lefts: Sequence[str], rights: Sequence[str]) -> float:
    start = time.perf_counter()
    method(lefts, rights)
    return time.perf_counter() - start


def _wmdistance(words: list[str]) -> Method:
    vectors = KeyedVectors(256)
    vectors.add_vectors(words, load_model().table.lookup(words))
    return lambda lefts, rights: [
        -min(vectors.wmdistance(tokenize(a), tokenize(b)), 9)
        for a, b in zip(lefts, rights, strict=True)
    ]


def _rapidfuzz(lefts: Sequence[str], rights: Sequence[str]) -> Any:
    tokens = (
        [text.lower().replace("?", " ?").split() for text in side] for side in (lefts, rights)
    )
    return cpdist(*tokens, scorer=Indel.normalized_similarity)


def _cosine() -> Method:
    model = load_model()
    encoder = Encoder(model.table, model.spec.weights, {})

    def score(lefts: Sequence[str], rights: Sequence[str]) -> Floats:
        parts = encoder.batches(as_arrow(lefts), as_arrow(rights))
        return np.concatenate(
            [
                embedding_cosine(a, b, encoder.lexicon.units, encoder.lexicon.norms)
                for _, (a, b), _ in parts
            ]
        )

    return score


def _minilm() -> Method:
    name, options = "Xenova/all-MiniLM-L6-v2", onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    network = onnxruntime.InferenceSession(hf_hub_download(name, "onnx/model.onnx"), options)
    tokenizer: Any = Tokenizer.from_file(hf_hub_download(name, "tokenizer.json"))
    tokenizer.no_padding()

    def embed(texts: Sequence[str]) -> Floats:
        ids = [encoding.ids for encoding in tokenizer.encode_batch(list(texts))]
        lengths, vectors = np.array(list(map(len, ids))), np.zeros((len(ids), 384))
        for length in np.unique(lengths):  # texts of one length need no padding
            same = np.flatnonzero(lengths == length)
            for rows in np.array_split(same, -(-len(same) // 32)):
                batch = np.array([ids[row] for row in rows])
                feed = {
                    "input_ids": batch,
                    "attention_mask": batch * 0 + 1,
                    "token_type_ids": batch * 0,
                }
                vectors[rows] = network.run(None, feed)[0].mean(axis=1)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)

    return lambda lefts, rights: (embed(lefts) * embed(rights)).sum(axis=1)


def stage_times(data: Path) -> dict[str, float]:
    """Return the microseconds that a pair spends in each stage of the default model."""
    pairs, model, scratch = quora(data, "pairs"), load_model(), Scratch()
    texts, measure = (as_arrow(pairs.question1), as_arrow(pairs.question2)), model.spec.measure
    encoder = Encoder(model.table, model.spec.weights, {})
    spent = Counter[str]()

    def timed(stage: str, function: Callable[..., Any], *arguments: Any) -> Any:
        start = time.perf_counter_ns()
        result = function(*arguments)
        spent[stage] += time.perf_counter_ns() - start
        return result

    timed("first sight of the words, once a worker", list, encoder.batches(*texts))
    for _, sides, _ in timed("text to token ids", list, encoder.batches(*texts)):
        for block in timed("bucket and pad", list, blocks(*sides)):
            weights = encoder.lexicon.weights[block.a], encoder.lexicon.weights[block.b]
            compared = timed("gather and multiply", kernel.compare, block, encoder.lexicon, scratch)
            sim = timed("sigmoid", kernel.similarities, compared, measure, scratch)
            costs = timed("edit costs", kernel.edit_costs, sim, *weights, measure, scratch)
            timed("recurrence", kernel.recurrence, *costs, scratch)
    return {stage: nanoseconds / 1000 / len(pairs) for stage, nanoseconds in spent.items()}
