"""The part of a model that turns a photo's features into a score for each category."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

# Keeps a category that no tree votes for from being impossible.
_SPARE_VOTES = 0.5


@dataclass(frozen=True, eq=False)
class Layer:
    matrix: np.ndarray
    bias: np.ndarray

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return rows @ self.matrix + self.bias

    def then(self, later: "Layer") -> "Layer":
        """One layer that does the work of both."""
        return Layer(self.matrix @ later.matrix, later(self.bias))


class Trees(NamedTuple):
    """A forest's nodes in flat arrays. Children follow their parent; a leaf is its own child."""

    roots: np.ndarray
    column: np.ndarray
    threshold: np.ndarray
    children: np.ndarray
    category: np.ndarray

    def votes(self, rows: np.ndarray, categories: int) -> np.ndarray:
        each = np.arange(len(rows))[:, None]
        nodes = np.tile(self.roots, (len(rows), 1))
        while True:
            goes_right = rows[each, self.column[nodes]] > self.threshold[nodes]
            following = self.children[nodes, goes_right.astype(int)]
            if np.array_equal(following, nodes):
                break
            nodes = following
        votes = np.zeros((len(rows), categories))
        np.add.at(votes, (each, self.category[nodes]), 1)
        return votes


@dataclass(frozen=True, eq=False)
class Head:
    """Linear layers with rectifiers between them, and after them perhaps a forest."""

    categories: int
    layers: list[Layer]
    trees: Trees | None = None

    def scores(self, rows: np.ndarray) -> np.ndarray:
        values = self.layers[0](rows.astype(np.float32, copy=False))
        for layer in self.layers[1:]:
            values = layer(np.maximum(values, 0))
        if self.trees is None:
            return values
        return np.log(self.trees.votes(values, self.categories) + _SPARE_VOTES)

    def after(self, earlier: Layer) -> "Head":
        return Head(self.categories, [earlier.then(self.layers[0]), *self.layers[1:]], self.trees)

    def arrays(self) -> dict[str, np.ndarray]:
        stored = {
            f"layer{number}/{name}": values.astype(np.float32)
            for number, layer in enumerate(self.layers)
            for name, values in vars(layer).items()
        }
        if self.trees is not None:
            stored |= {f"trees/{name}": values for name, values in self.trees._asdict().items()}
        return stored

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray], categories: int) -> "Head":
        layers: list[Layer] = []
        while f"layer{len(layers)}/matrix" in arrays:
            name = f"layer{len(layers)}"
            layers.append(Layer(arrays[f"{name}/matrix"], arrays[f"{name}/bias"]))
        if "trees/roots" not in arrays:
            return cls(categories, layers)
        trees = Trees(*(arrays[f"trees/{name}"] for name in Trees._fields))
        nodes = np.arange(len(trees.column))[:, None]
        is_sound = (
            ((nodes <= trees.children) & (trees.children < len(nodes))).all()
            and np.isin(trees.column, range(len(layers[-1].bias))).all()
            and np.isin(trees.category, range(categories)).all()
            and len(trees.threshold) == len(trees.category) == len(nodes)
        )
        if not is_sound:
            raise ValueError("its trees are broken")
        return cls(categories, layers, trees)
