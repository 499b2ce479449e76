"""Set rows aside for testing."""

from dataclasses import replace

import numpy as np

from hwsim.data.dataset import Dataset
from hwsim.errors import InputError

TEST_SHARE = 1 / 3


def split(
    data: Dataset, seed: int, stratified: bool = True, share: float = TEST_SHARE
) -> tuple[Dataset, Dataset]:
    """The rows to train on and to test on: the data's own test rows, or a seeded `share`.

    If `stratified`, each label gives that share of its rows, and its first row goes to training.
    """
    if data.test is not None:
        return replace(data, test=None), data.test
    order = np.random.default_rng(seed).permutation(len(data.X))
    groups = np.zeros(len(order), int)
    if stratified and data.y is not None and data.y.ndim == 1:
        groups = np.unique(data.y, return_inverse=True)[1][order]
    by_label = np.argsort(groups, kind="stable")
    held = np.zeros(len(order), bool)
    held[by_label] = np.diff(np.floor(np.arange(len(order) + 1) * share + 1e-9)) > 0
    held[np.unique(groups, return_index=True)[1]] = False
    if not held.any():
        raise InputError(
            f"{data.name} has too few rows{' of each label' if groups.any() else ''} "
            "to set any aside for testing"
        )
    train, test = (
        replace(data, X=data.X[rows], y=None if data.y is None else data.y[rows])
        for rows in (order[~held], order[held])
    )
    return train, test
