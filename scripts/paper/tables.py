"""The stages' results as the paper's tables and figure, with its own figures beside ours."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

from paper.stages import Experiment
from wed_core.metrics import mcnemar

SETS = {"quora": "Quora", "msrp": "MSRP", "paws": "PAWS"}
# Our name, then the row's title and the paper's accuracy on Quora and MSRP.
_TABLE_3: dict[str, tuple[str, Sequence[float]]] = {
    "levenshtein": ("Levenshtein, characters", ()),
    "lcs": ("Longest common subsequence, characters", ()),
    "ed": ("Edit distance", (0.709, 0.699)),
    "tfidf": ("TF-IDF", (0.673, 0.670)),
    "jaccard": ("Jaccard", (0.708, 0.704)),
    "embedding": ("Embedding cosine", (0.692, 0.704)),
    "autoencoder": ("Autoencoder", (0.629, 0.671)),
    "wed": ("WED", (0.718, 0.728)),
    "bow1": ("BOW, 1 layer", (0.720, 0.654)),
    "bow3": ("BOW, 3 layers", (0.819, 0.693)),
    "lstm1": ("LSTM, 1 layer", (0.760, 0.689)),
    "lstm3": ("LSTM, 3 layers", (0.847, 0.681)),
    "wed_weighted": ("WED, weighted", ()),
    "wed_boosted": ("WED, boosted", ()),
}
_TABLE_4 = {
    "ed": (1.40, 1.88),
    "tfidf": (6.92, 3.72),
    "jaccard": (1.56, 1.56),
    "embedding": (4.03, 1.56),
}
_TABLE_5: dict[str, tuple[str, Sequence[float]]] = {
    "wed": _TABLE_3["wed"],
    "wed_no_embedding": ("without embeddings", (0.715, 0.714)),
    "wed_no_context": ("without context", (0.719, 0.719)),
}
_FUTURE = {
    "WED": ("wed", "spacy"),
    "with word weights": ("wed_weighted", "spacy"),
    "with weights and WordNet's synonyms": ("wed_wordnet", "spacy"),
    "with weights and the default vectors": ("wed_weighted", "default"),
    "boosted, with the default vectors": ("wed_boosted", "default"),
}
_VECTORS = {
    "ppmi": "PPMI with SVD, trained on the questions",
    "word2vec": "word2vec, trained on the questions",
    "fasttext": "fastText, trained on the questions",
    "glove": "GloVe subset, 8,453 × 50",
    "spacy": "spaCy `en_core_web_lg`",
    "bert": "BERT's input table",
    "gpt2": "GPT-2's input table",
    "default": "default (its training included Quora)",
}
_NEURAL = ("autoencoder", "bow1", "bow3", "lstm1", "lstm3")
_CURVES = {
    "wed": (300, 1_000, 3_000, None),
    "wed_boosted": (300, 1_000, 3_000, None),
} | dict.fromkeys(("bow3", "lstm3"), (1_000, 3_000, 10_000, 30_000, None))


def all_tables(experiment: Experiment) -> Iterator[tuple[str, str]]:
    """Yield each table's title and Markdown, running whatever stages it needs."""
    yield "Table 3: accuracy", _accuracies(experiment, _TABLE_3)
    yield "Table 4: WED against each baseline", _significance(experiment)
    yield "Table 5: ablations", _accuracies(experiment, _TABLE_5)
    future = (
        [title, *(f"{experiment.result(s, *how)['accuracy']:.3f}" for s in SETS)]
        for title, how in _FUTURE.items()
    )
    yield "The paper's future work", markdown(["", *SETS.values()], future)
    yield "Which vectors?", _by_vectors(experiment)
    yield "Training loss, first epoch to last", _losses(experiment)


def markdown(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Lay a table out."""
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def _beside(cells: list[str], papers: Sequence[float], digits: int) -> list[str]:
    return [
        f"{cell} ({papers[n]:.{digits}f})" if n < len(papers) else cell
        for n, cell in enumerate(cells)
    ]


def _accuracies(experiment: Experiment, methods: dict[str, tuple[str, Sequence[float]]]) -> str:
    rows = [
        [
            title,
            *_beside([f"{experiment.result(s, method)['accuracy']:.3f}" for s in SETS], papers, 3),
        ]
        for method, (title, papers) in methods.items()
    ]
    if methods is _TABLE_3:
        rows.insert(
            0, ["Majority class", *(f"{experiment.result(s, 'ed')['majority']:.3f}" for s in SETS)]
        )
    return markdown(["ours (the paper's)", *SETS.values()], rows)


def _significance(experiment: Experiment) -> str:
    rows = []
    for method, papers in _TABLE_4.items():
        pairs = [
            [np.array(list(experiment.result(s, m)["right"])) == "1" for m in ("wed", method)]
            for s in SETS
        ]
        t = _beside(
            [f"{stats.ttest_ind(a * 1.0, b * 1.0).statistic:.2f}" for a, b in pairs], papers, 2
        )
        p = [f"p = {x:.3f}" if (x := mcnemar(a, b)) >= 0.001 else "p < 0.001" for a, b in pairs]
        rows.append([_TABLE_3[method][0], *map(", ".join, zip(t, p, strict=True))])
    return markdown(["t (the paper's), McNemar's p", *SETS.values()], rows)


def _by_vectors(experiment: Experiment) -> str:
    rows = []
    for name, title in _VECTORS.items():
        cosine, plain, weighted = (
            experiment.result("quora", m, name) for m in ("embedding", "wed", "wed_weighted")
        )
        accuracies = [f"{found['accuracy']:.3f}" for found in (cosine, plain, weighted)]
        rows.append(
            [
                title,
                *accuracies,
                f"{weighted['roc_auc']:.3f}",
                weighted["settings"]["weights"]["kind"],
            ]
        )
    return markdown(
        ["Quora test", "cosine", "WED", "WED, weighted", "its ROC AUC", "its weights"], rows
    )


def _losses(experiment: Experiment) -> str:
    def cell(dataset: str, method: str) -> str:
        losses = experiment.result(dataset, method)["settings"]["losses"]
        return f"{losses[0]:.3f} → {losses[-1]:.3f}"

    return markdown(
        ["", *SETS.values()], ([_TABLE_3[m][0], *(cell(s, m) for s in SETS)] for m in _NEURAL)
    )


def draw_figure_1(experiment: Experiment, file: Path) -> None:
    """Plot accuracy on Quora against the number of labelled pairs."""
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for method, sizes in _CURVES.items():
        whole = experiment.labelled_pairs("dev" if method.startswith("wed") else "train")
        accuracies = [experiment.result("quora", method, pairs=size)["accuracy"] for size in sizes]
        axes.plot([size or whole for size in sizes], accuracies, "o-", label=_TABLE_3[method][0])
    axes.set(xscale="log", xlabel="labelled pairs learnt from", ylabel="accuracy on Quora test")
    axes.grid(alpha=0.25)
    axes.legend(frameon=False)
    figure.savefig(file, dpi=110)
