"""Networks that were trained elsewhere: in any framework that exports ONNX, or in scikit-learn."""

import os
from math import prod
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from hwsim.arrays import Floats, Ints
from hwsim.data.dataset import Dataset
from hwsim.errors import InputError
from hwsim.network import curves, pooling  # noqa: F401 (a saved network may name their classes)
from hwsim.network.blueprint import Blueprint
from hwsim.network.descent import Clip, Descent
from hwsim.network.estimators import largest, r_squared
from hwsim.network.graph import Graph
from hwsim.network.heads import Head
from hwsim.network.model import Facts
from hwsim.network.parameters import Positive, Size
from hwsim.network.task import Task
from hwsim.network.trainer import Loss, squared_error
from hwsim.substrate import checks


def from_onnx(path: str | os.PathLike[str], **parameters: Any) -> ImportedNetwork:
    """The network in an ONNX file, ready to `deploy`. `parameters` are `ImportedNetwork`'s."""
    return ImportedNetwork.create({"onnx": os.fspath(path), **parameters}).load()


def from_sklearn(estimator: Any, **parameters: Any) -> ImportedNetwork:
    """A fitted multilayer perceptron or linear model, alone or after scalers in a pipeline."""
    from hwsim.network import scikit

    blueprint, classes = scikit.read(estimator)
    network = ImportedNetwork.create({"classes": classes, **parameters})._adopt(blueprint)
    if hasattr(estimator, "feature_names_in_"):
        network.feature_names_in_ = estimator.feature_names_in_
    return network


class ImportedNetwork(Descent):
    """A trained network. `fit` fine-tunes it, and `partial_fit` retrains it on its chips.

    `X` is (rows, *input_shape_). Axes of length 1 may be left out, or each row may be flat.
    """

    onnx: str | Path | None = None
    """The ONNX file."""
    input_shape: tuple[Size, ...] | None = None
    """The shape of one sample, where the file leaves it open."""
    output: str | None = None
    """The name of the tensor to take as the output, where the file has several."""
    classes: Any = None
    """The label of each output, or two labels for a single output. By default, 0, 1, 2..."""
    epochs: Size | None = 5
    """Passes over the data in `fit`."""
    batch_size: Size = 32
    """Samples in one update."""
    learning_rate: Positive = 0.01
    """η, applied to the mean gradient of a batch."""
    aware_clip: Clip | None = 3.0
    """With `aware_of`, weights are cut off at this many root mean squares of their array."""

    FACTS: ClassVar[Facts] = Facts(
        "Imported network", "an ONNX file", "supervised", "feedforward", "the user's own data"
    )
    PRETRAINED: ClassVar[bool] = True

    @classmethod
    def task(cls, data: Dataset | None = None, seed: int = 0) -> Task:
        from hwsim.network.scoring import Scoring

        return Scoring(cls, data, seed)

    def load(self) -> Self:
        """Read the weights, and train nothing."""
        return self._adopt(self._blueprint())

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fine-tune from the weights in the file or, with no file, from the present ones."""
        blueprint = self._blueprint()
        self._describe(blueprint)
        x = self._samples(X)
        return self._train(x, self.head_.targets(y, x), blueprint)

    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """One pass of learning, on the chips that the network is on."""
        x = self._inputs(X)
        return self._train_more(x, self.head_.targets(y, x))

    def decision_function(self, X: ArrayLike) -> Floats:
        """The network's outputs for each row."""
        x = self._inputs(X)
        outputs: Floats = self._answer(lambda net: net._exercise(x))
        return outputs

    def choices(self, X: ArrayLike) -> Ints:
        """Each row's class as an index into `classes_`, or -1 where the outputs are not finite."""
        x = self._inputs(X)
        chosen: Ints = self._answer(lambda net: net._choose(x))
        return chosen

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The outputs or, if `classes` is given, each row's label: masked where there is none."""
        if self.classes is None:
            return self.decision_function(X)
        chosen = self.choices(X)
        labels: NDArray[Any] = self.classes_[chosen]
        return np.ma.masked_array(labels, chosen < 0) if (chosen < 0).any() else labels

    def score(self, X: ArrayLike, y: ArrayLike) -> Any:
        """For each chip: the accuracy if `y` holds labels, and R² if it holds the outputs."""
        targets = self.head_.targets(y, self._inputs(X))
        if targets.ndim == 1:
            return np.mean(self.choices(X) == targets, axis=-1)
        outputs = self.decision_function(X)
        chips = outputs.shape[: self.chips is not None]
        return r_squared(targets, outputs.reshape(*chips, *targets.shape))

    @property
    def classes_(self) -> NDArray[Any]:
        return self.head_.labels()

    @property
    def layers(self) -> list[str]:
        """The names of the layers with weights, for the key `layers` of the hardware."""
        check_is_fitted(self)
        return [node.name for node in self.graph_.nodes if node.arrays]

    def _blueprint(self) -> Blueprint:
        if self.onnx is not None:
            from hwsim.network.onnx.reader import read

            return read(self.onnx, self.input_shape, self.output)
        if not self.__sklearn_is_fitted__() or self.substrate_.population:
            raise InputError("onnx: give a file, as there is no one set of weights to start from")
        arrays = {name: (plan.weights, plan.bias) for name, plan in self._plans(True).items()}
        return Blueprint(self.graph_, self.input_shape_, self.dtype_, arrays)

    def _adopt(self, blueprint: Blueprint) -> Self:
        self._prepare()
        self._describe(blueprint)
        self._begin((None, None, blueprint), {})
        return self

    def _describe(self, blueprint: Blueprint) -> None:
        self.graph_, self.input_shape_ = blueprint.graph, blueprint.input_shape
        self.dtype_, self.n_features_in_ = blueprint.dtype, prod(blueprint.input_shape)
        self.head_ = Head.of(self.graph_, self.input_shape_, self.classes)

    def _start(self, *data: Any) -> None:
        for name, (weights, bias) in data[2].arrays.items():
            learns = data[0] is not None
            self._array(name, weights, bias, bound=self.bound, learns=learns)

    def _lesson(self, *data: Any) -> tuple[Graph, Loss, Floats, Floats]:
        x, targets = data[:2]
        if targets.ndim == 1:
            return *self.head_.lesson(self.graph_), x[0], self.head_.wanted(targets, x.dtype)
        return self.graph_, squared_error, x[0], targets.reshape(-1, *self.head_.shape)

    def _inputs(self, X: Any) -> Floats:
        check_is_fitted(self)
        names = getattr(self, "feature_names_in_", None)
        if names is not None and list(getattr(X, "columns", names)) != list(names):
            raise InputError(f"X must have the columns {list(names)}, in that order")
        return self._samples(X)

    def _samples(self, X: Any) -> Floats:
        x, shape = checks.numbers(X, "X"), self.input_shape_
        given, wanted = ([n for n in axes if n != 1] for axes in (x.shape[1:], shape))
        if not (x.ndim and len(x) and (given == wanted or x.shape[1:] == (prod(shape),))):
            hint = " Its axes are in another order." if sorted(given) == sorted(wanted) else ""
            expected = ", ".join(map(str, ("rows", *shape)))
            raise InputError(f"X has the shape {x.shape}; the network takes ({expected}).{hint}")
        return x.astype(self.dtype_, copy=False).reshape(1, len(x), *shape)

    def _exercise(self, x: Floats) -> Floats:
        return self.graph_.run(self.cores_, x)

    def _choose(self, x: Floats) -> Ints:
        return largest(self.cores_, self.head_.scores(self._exercise(x)))
