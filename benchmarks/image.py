"""Accuracy on the test splits, and speed beside PyTorch, from JPEG files.

DATA holds clothing/ and grocery/, each with train/ and test/.
"""

import argparse
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import image_peers
from deciban.image import ImageClassifier
from deciban.image.folders import read_labelled

PEERS = {"accurate": image_peers.dinov2, "fast": image_peers.mobilenet}
# The two sides take turns on this many photos, so that both meet the same load.
TURN = 32


def accuracy(folder: Path, features: str | None, finetune: bool) -> None:
    started = time.process_time()
    model = ImageClassifier.train(folder / "train", features=features, finetune=finetune, jobs=1)
    seconds, test = time.process_time() - started, read_labelled(folder / "test")
    found = model.predict([photo.path for photo in test], jobs=1)
    right = np.array([ours.label == photo.label for ours, photo in zip(found, test, strict=True)])
    sure = np.array([not each.unsure for each in found])
    print(
        f"{folder.name}, {model.model.features}, {model.training.settings}: "
        f"test {right.mean():.1%}, reported {model.training.held_out.accuracy.value:.1%}, "
        f"mean probability {np.mean([each.probability for each in found]):.1%}, "
        f"sure {sure.mean():.1%} of which right {right[sure].mean():.1%}, "
        f"unknown {np.mean([each.unknown for each in found]):.1%}, training {seconds:.0f} CPU s"
    )


def peer_accuracy(folder: Path, features: str) -> None:
    rows = partial(image_peers.from_files, PEERS[features]())
    train, test = (read_labelled(folder / split) for split in ("train", "test"))
    head = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    head.fit(rows([photo.path for photo in train]), [photo.label for photo in train])
    score = head.score(rows([photo.path for photo in test]), [photo.label for photo in test])
    print(f"{folder.name}, PyTorch peer of {features}: test {score:.1%}")


def speed(folder: Path, features: str, count: int) -> None:
    model = ImageClassifier.train(folder / "train", features=features, jobs=1)
    paths = [photo.path for photo in read_labelled(folder / "train")][:count]
    sides = [partial(model.predict, jobs=1), partial(image_peers.from_files, PEERS[features]())]
    seconds = np.zeros(2)
    for run in sides:
        run(paths[:8])
    for start in range(0, len(paths), TURN):
        for side, run in enumerate(sides):
            started = time.process_time()
            run(paths[start : start + TURN])
            seconds[side] += time.process_time() - started
    ours, theirs = 1000 * seconds / len(paths)
    print(f"{features}: {ours:.1f} CPU ms a photo, PyTorch {theirs:.1f}, {theirs / ours:.2f}x")
    started = time.perf_counter()
    model.predict(paths, jobs=2)
    print(f"{features}: {len(paths) / (time.perf_counter() - started):.0f} a second on two workers")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("measure", choices=["accuracy", "peer", "speed"])
    parser.add_argument("--sets", nargs="+", default=["clothing", "grocery"])
    parser.add_argument("--features", nargs="+", default=["accurate"])
    parser.add_argument("--finetune", action="store_true", help="with --features mobilenet")
    parser.add_argument("--photos", type=int, default=128, help="how many to time")
    options = parser.parse_args()
    torch.set_num_threads(1)
    threadpool_limits(1)
    measure = {
        "accuracy": partial(accuracy, finetune=options.finetune),
        "peer": peer_accuracy,
        "speed": partial(speed, count=options.photos),
    }[options.measure]
    for name in options.sets:
        for features in options.features:
            measure(options.data / name, features)


if __name__ == "__main__":
    main()
