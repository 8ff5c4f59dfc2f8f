"""The paper's neural methods, trained on the CPU over frozen word vectors."""

import copy
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from wed_core.arrays import Floats, Ints
from wed_core.metrics import Objective
from wed_core.texts import Texts
from wed_spark.tuning.examples import Examples

_HIDDEN, _BATCH, _MAX_TOKENS, _DECODED_WORDS = 128, 128, 50, 4_000


@dataclass(frozen=True)
class Trained:
    """A scorer of pairs, and its mean training loss in each epoch."""

    score: Callable[[Examples], Floats]
    losses: list[float]


def _ids(texts: Texts, rows: Ints) -> Tensor:
    """Return (batch, tokens), padded with 0."""
    some = texts.take(rows)
    position = np.arange(min(some.lengths.max(), _MAX_TOKENS))
    ids = some.ids.take(some.starts[:, None] + position, mode="clip")
    return torch.from_numpy(ids * (position < some.lengths[:, None])).long()


def _table(examples: Examples) -> Tensor:
    lexicon = examples.lexicon
    return torch.from_numpy(lexicon.units * lexicon.norms[:, None])


def _batches(lengths: Ints, random: np.random.Generator) -> Iterator[Ints]:
    """Yield rows of about one length together, which saves most of the padding."""
    order = np.argsort(lengths + 4 * random.random(len(lengths)))
    size = _BATCH if len(lengths) > 10_000 else _BATCH // 4
    for start in random.permutation(np.arange(0, len(order), size)):
        yield order[start : start + size]


class _Encoder(nn.Module):
    """A text as the sum of its vectors, or as an LSTM's last state."""

    def __init__(self, dimensions: int, recurrent: bool) -> None:
        super().__init__()
        self.lstm = nn.LSTM(dimensions, _HIDDEN, batch_first=True) if recurrent else None
        self.size = _HIDDEN if recurrent else dimensions

    def forward(self, table: Tensor, ids: Tensor) -> Tensor:
        if self.lstm is None:
            return table[ids].sum(dim=1)
        states, _ = self.lstm(
            table[ids] * 4
        )  # the rows have length about 1, too faint for the gates
        return states[torch.arange(len(ids)), (ids > 0).sum(dim=1) - 1]


def _epoch(optimiser: torch.optim.Optimizer, losses: Iterator[Tensor]) -> float:
    seen = []
    for loss in losses:
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        seen.append(loss.item())
    return float(np.mean(seen))


def _in_parts(examples: Examples, score: Callable[[Ints], Tensor]) -> Floats:
    with torch.no_grad():
        parts = np.array_split(np.arange(len(examples)), -(-len(examples) // 256))
        return np.concatenate([score(rows).numpy() for rows in parts]).astype(np.float64)


def supervised(train: Examples, dev: Examples, recurrent: bool, layers: int, seed: int) -> Trained:
    """BOW or LSTM: both texts' vectors, joined, go through an MLP. Dev chooses the epoch."""
    torch.manual_seed(seed)
    random, table = np.random.default_rng(seed), _table(train)
    encoder = _Encoder(table.shape[1], recurrent)
    sizes = [2 * encoder.size] + [256] * layers
    hidden = [
        part for n in range(layers) for part in (nn.Linear(sizes[n], sizes[n + 1]), nn.ReLU())
    ]
    mlp = nn.Sequential(*hidden, nn.Linear(sizes[-1], 1))
    network = nn.ModuleList([encoder, mlp])
    optimiser = torch.optim.Adam(network.parameters(), lr=2e-3 if recurrent else 1e-3)
    labels = torch.from_numpy(train.labels).float()

    def logits(examples: Examples, vectors: Tensor, rows: Ints) -> Tensor:
        sides = [encoder(vectors, _ids(side, rows)) for side in (examples.left, examples.right)]
        return mlp(torch.cat(sides, dim=1))[:, 0]

    def score(examples: Examples) -> Floats:
        vectors = _table(examples)
        return _in_parts(examples, lambda rows: logits(examples, vectors, rows).sigmoid())

    losses, best, kept = [], -1.0, network.state_dict()
    for _ in range(6 if recurrent else 12):
        batches = _batches(np.maximum(train.left.lengths, train.right.lengths), random)
        loss = nn.functional.binary_cross_entropy_with_logits
        losses.append(
            _epoch(optimiser, (loss(logits(train, table, rows), labels[rows]) for rows in batches))
        )
        if (accuracy := Objective().best(score(dev), dev.labels)[1]) > best:
            best, kept = accuracy, copy.deepcopy(network.state_dict())
    network.load_state_dict(kept)
    return Trained(score, losses)


def autoencoder(train: Examples, seed: int) -> Trained:
    """An LSTM encodes each text and another spells it out again. Pairs score by their cosine."""
    torch.manual_seed(seed)
    random, table = np.random.default_rng(seed), _table(train)
    texts = train.left  # one side is plenty, and no label is used
    frequent = np.argsort(-np.bincount(texts.flat()[1], minlength=len(table)), kind="stable")[
        :_DECODED_WORDS
    ]
    classes = torch.full((len(table),), _DECODED_WORDS)  # the last class is any other word
    classes[frequent.copy()] = torch.arange(len(frequent))
    encoder = _Encoder(table.shape[1], recurrent=True)
    decoder, output = (
        nn.LSTM(table.shape[1] + _HIDDEN, _HIDDEN, batch_first=True),
        nn.Linear(_HIDDEN, _DECODED_WORDS + 1),
    )
    optimiser = torch.optim.Adam(nn.ModuleList([encoder, decoder, output]).parameters(), lr=3e-3)

    def loss(rows: Ints) -> Tensor:
        ids = _ids(texts, rows)
        code = encoder(table, ids)[:, None].expand(-1, ids.shape[1], -1)
        states, _ = decoder(torch.cat([table[nn.functional.pad(ids, (1, -1))], code], dim=2))
        return nn.functional.cross_entropy(output(states[ids > 0]), classes[ids[ids > 0]])

    def score(examples: Examples) -> Floats:
        vectors, sides = _table(examples), (examples.left, examples.right)
        return _in_parts(
            examples,
            lambda rows: torch.cosine_similarity(
                *(encoder(vectors, _ids(side, rows)) for side in sides)
            ),
        )

    epochs = 2 if len(texts) > 20_000 else 8
    return Trained(
        score,
        [_epoch(optimiser, map(loss, _batches(texts.lengths, random))) for _ in range(epochs)],
    )
