"""The bases of classifiers, regressors and clusterers, by scikit-learn's conventions."""

import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin, ClusterMixin, RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets, unique_labels
from sklearn.utils.validation import check_is_fitted, validate_data

from hwsim.arrays import Floats, Ints
from hwsim.errors import InputError
from hwsim.network.model import Model
from hwsim.substrate import Core
from hwsim.substrate.periphery import winner

_MOST_VALUES = 1 << 22  # in one signal of one run of rows


@contextmanager
def _as_input_errors() -> Iterator[None]:
    """Around scikit-learn's checks of what a user gave."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from None


@_as_input_errors()
def r_squared(targets: ArrayLike, outputs: Floats, weights: ArrayLike | None = None) -> Any:
    """R² of outputs, (..., rows, n), over their n. It is minus infinity where one is not finite."""
    *chips, rows, n = outputs.shape
    scores = [
        r2_score(targets, one, sample_weight=weights) if np.isfinite(one).all() else -np.inf
        for one in outputs.reshape(-1, rows, n)
    ]
    return np.reshape(scores, chips)[()]


def largest(cores: Mapping[str, Core], scores: Floats) -> Ints:
    """The winner among a network's outputs, whatever their units: only equal scores tie."""
    return winner([*cores.values()][-1], scores, inputs=np.zeros((1, 1, 1)))


class Tabular(Model):
    """A network that takes a table, (rows, features). Inside, `x` is (1, rows, features)."""

    def _check_domain(self, x: Floats) -> None:
        """Raise `InputError` for inputs that this paradigm is not defined on."""

    def _inputs(self, X: Any) -> Floats:
        check_is_fitted(self)
        x: Floats = self._table(X, reset=False)[0]
        return x

    def _table(self, X: Any, y: Any = "no_validation", **options: Any) -> tuple[Floats, Any]:
        with _as_input_errors():
            found = validate_data(self, X, y, dtype=[np.float64, np.float32], **options)
        x, y = found if isinstance(found, tuple) else (found, None)
        self._check_domain(x[None])
        return x[None], y

    def _in_runs(self, recall: Callable[[Floats], Any], x: Floats) -> Any:
        """`recall(x)`, a run of rows at a time, so that many chips fit in memory."""
        widest = max(core.slot.columns for core in self.cores_.values())
        step = max(64, _MOST_VALUES // (len(self.substrate_.chips) * widest))
        runs = [recall(x[:, begin : begin + step]) for begin in range(0, x.shape[1], step)]
        if len(runs) == 1:
            return runs[0]
        chips = max(map(len, runs))
        return np.concatenate([np.broadcast_to(r, (chips, *r.shape[1:])) for r in runs], axis=1)


class Classifier(ClassifierMixin, Tabular):  # type: ignore[misc]
    """`_start` and `_learn` get `x` and each row's index into `classes_`, (rows,).

    A paradigm supplies `_scores`, or `_classify` if it does not choose the largest of its outputs.
    """

    def _scores(self, x: Floats) -> Floats:
        """(chips or 1, rows, classes). The largest wins."""
        raise NotImplementedError

    def _classify(self, x: Floats) -> Ints:
        """(chips or 1, rows): an index into `classes_`, or -1 where there is no answer."""
        return largest(self.cores_, self._scores(x))

    def _exercise(self, x: Floats) -> Any:
        return self._in_runs(self._classify, x)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from the rows `X` and their labels `y`."""
        x, labels = self._labelled(X, y, reset=True)
        self.classes_, indices = np.unique(labels, return_inverse=True)
        return self._train(x, indices)

    def partial_fit(self, X: ArrayLike, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Go on learning, on the chips that the network is on. A first call names all `classes`."""
        fitted = self.__sklearn_is_fitted__()
        x, labels = self._labelled(X, y, reset=not fitted)
        if classes is None and not fitted:
            raise InputError("classes must be passed on the first call to partial_fit")
        known = self.classes_ if classes is None else unique_labels(classes)
        if fitted and not np.array_equal(known, self.classes_):
            raise InputError(f"classes={classes!r} is not the same as before: {self.classes_}")
        if len(new := np.setdiff1d(labels, known)):
            raise InputError(f"y holds labels that are not among the classes: {new}")
        self.classes_ = known
        return self._train_more(x, np.searchsorted(known, labels))

    def choices(self, X: ArrayLike) -> Ints:
        """Each row's class as an index into `classes_`, or -1 where the outputs are not finite."""
        x = self._inputs(X)
        chosen: Ints = self._answer(lambda net: net._exercise(x))
        return chosen

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Each row's label. If some outputs are not finite, those rows come back masked."""
        chosen = self.choices(X)
        labels: NDArray[Any] = self.classes_[chosen]
        if not (lost := chosen < 0).any():
            return labels
        message = f"{lost.sum()} predictions are masked, because the outputs were not finite"
        warnings.warn(message, RuntimeWarning, stacklevel=2)
        return np.ma.masked_array(labels, lost)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Any:
        """The share of rows that are right, for each chip. A row with no answer is wrong."""
        chosen = self.choices(X)
        with _as_input_errors():
            labels = column_or_1d(y)
            check_consistent_length(chosen.T, labels, sample_weight)
            unique_labels(self.classes_, labels)  # refuses text where there were numbers
        right = (self.classes_[chosen] == labels) & (chosen >= 0)
        return np.average(
            right, axis=-1, weights=np.asarray(sample_weight) if sample_weight is not None else None
        )

    def _labelled(self, X: Any, y: Any, reset: bool) -> tuple[Floats, Any]:
        x, labels = self._table(X, y, reset=reset)
        with _as_input_errors():
            check_classification_targets(labels)
        return x, labels


class Regressor(RegressorMixin, Tabular):  # type: ignore[misc]
    """`_start` and `_learn` get `x` and the targets, (1, rows, outputs)."""

    def _outputs(self, x: Floats) -> Floats:
        """(chips or 1, rows, outputs)."""
        raise NotImplementedError

    def _exercise(self, x: Floats) -> Any:
        return self._in_runs(self._outputs, x)

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from the rows `X` and their targets `y`: one each, or a row each."""
        return self._train(*self._targets(X, y, reset=True))

    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Go on learning, on the chips that the network is on."""
        return self._train_more(*self._targets(X, y, reset=not self.__sklearn_is_fitted__()))

    def predict(self, X: ArrayLike) -> Floats:
        """The outputs for each row, in the shape of the targets."""
        x = self._inputs(X)
        outputs: Floats = self._answer(lambda net: net._exercise(x))
        return outputs.reshape(*outputs.shape[:-1], *self.target_shape_)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Any:
        """R², for each chip. It is minus infinity on a chip whose outputs are not all finite."""
        outputs = self.predict(X)
        return r_squared(y, outputs if self.target_shape_ else outputs[..., None], sample_weight)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _targets(self, X: Any, y: Any, reset: bool) -> tuple[Floats, Floats]:
        x, found = self._table(X, y, reset=reset, multi_output=True, y_numeric=True)
        if found.dtype.kind not in "biuf":
            raise InputError(f"y must hold numbers, not {found.dtype.name}")
        targets = np.asarray(found, np.float64).reshape(1, len(found), -1)
        if reset:
            self.target_shape_: tuple[int, ...] = found.shape[1:]
        elif targets.shape[2] != (before := int(np.prod(self.target_shape_))):
            raise InputError(f"y has {targets.shape[2]} outputs, but the network has {before}")
        return x, targets


class Clusterer(ClusterMixin, Tabular):  # type: ignore[misc]
    """`_start` and `_learn` get `x`. A paradigm supplies `_assign`."""

    def _assign(self, x: Floats) -> Ints:
        """(chips or 1, rows): each row's cluster, or -1 for none."""
        raise NotImplementedError

    def _exercise(self, x: Floats) -> Any:
        return self._in_runs(self._assign, x)

    def _labels(self, x: Floats) -> Ints:
        """What `labels_` holds after learning from `x`, with a chip axis."""
        labels: Ints = self._exercise(x)
        return labels

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Find clusters among the rows `X`, and put each row's in `labels_`."""
        x, _ = self._table(X, reset=True)
        self.labels_ = self._train(x)._answer(lambda net: net._labels(x))
        return self

    def partial_fit(self, X: ArrayLike, y: None = None) -> Self:
        """Go on learning, on the chips that the network is on."""
        x, _ = self._table(X, reset=not self.__sklearn_is_fitted__())
        self.labels_ = self._train_more(x)._answer(lambda net: net._labels(x))
        return self

    def predict(self, X: ArrayLike) -> Ints:
        """Each row's cluster, or -1 for none."""
        x = self._inputs(X)
        labels: Ints = self._answer(lambda net: net._exercise(x))
        return labels
