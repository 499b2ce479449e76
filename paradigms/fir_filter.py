"""A plain FIR filter with given taps, `y(k) = Σ_n h[n] x(k − n)`, to be studied on hardware.

Its one array is named `filter`.
"""

import os
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from hwsim.arrays import Floats
from hwsim.data.dataset import Dataset
from hwsim.errors import InputError
from hwsim.network.model import Facts
from hwsim.network.parameters import NonNegative, Positive
from hwsim.network.task import Task
from hwsim.substrate import checks

from .sequence import SequenceNetwork

MOST_TAPS = 4096
LEVEL = 0.9
"""The peak of a test signal over full scale: about −1 dB, so that no rounding overflows."""
_PROBE_STEPS = 16384

Band = tuple[NonNegative, NonNegative]


class FIRFilter(SequenceNetwork):
    """`fit` learns nothing: it programs the taps, and sets ranges that no input can overflow.

    >>> FIRFilter(taps=[0.5, 0.5]).fit().predict([1.0, 0.0, -1.0])
    array([ 0.5,  0.5, -0.5])
    """

    taps: Any = None
    """The impulse response h: numbers, or a CSV file that holds one column or one row of them."""
    amplitude: Positive | None = None
    """The input at full scale. By default, the peak of the signal given to `fit`, or else 1."""
    sample_rate: Positive = 2.0
    """Sets the unit of frequency. By default 1 is the Nyquist frequency, as in SciPy."""
    passband: Band | tuple[Band, ...] | None = None
    """The edges, `[low, high]`, of each band that should pass. By default, found from the taps."""
    stopband: Band | tuple[Band, ...] | None = None
    """The same for each band that should be stopped."""

    FACTS: ClassVar[Facts] = Facts(
        "FIR filter", "given taps", "unsupervised", "feedforward", "white noise"
    )

    @classmethod
    def task(cls, data: Dataset | None = None, seed: int = 0) -> Task:
        from .tasks.filters import Filtering

        return Filtering(cls, data, seed)

    def fit(self, X: ArrayLike | None = None, y: ArrayLike | None = None) -> Self:
        """Program the taps, and set ranges from the signal `X`, or else from white noise."""
        checks.scalar(self.amplitude or 1, "amplitude")
        noise = np.random.default_rng(0).uniform(-1, 1, 4096) * (self.amplitude or 1)
        x, _ = self._first(noise if X is None else X, y)
        if self.n_features_in_ != 1:
            raise InputError(f"X has {self.n_features_in_} channels, and a filter takes one")
        self.taps_ = _checked(self.taps)
        peak = 1.0 if X is None else max(float(np.abs(one).max()) for one in x)
        self.amplitude_ = float(self.amplitude or peak)
        if not self.amplitude_:
            raise InputError("X is all zeros, and shows no range")
        # Of all inputs within full scale, this one gives the largest output.
        worst = self.amplitude_ * np.sign(self.taps_[::-1])[None, :, None]
        return self._train([*x, worst], None)

    def partial_fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Refused: the taps are given."""
        raise InputError("a FIRFilter learns nothing. For an adaptive filter, use FIRNetwork")

    def _start(self, *data: Any) -> None:
        for name in ("passband", "stopband"):
            for low, high in self.edges(name) or ():
                if not low <= high <= self.sample_rate / 2:
                    raise InputError(
                        f"{name}: expected low <= high <= {self.sample_rate / 2:g}, which is half "
                        f"of sample_rate, not [{low:g}, {high:g}]"
                    )
        taps = self.taps_[:, None]
        self._array("filter", taps, bound=self.bound, learns=False, delays=len(taps))

    def _learn(self, *data: Any) -> None:
        pass

    def _respond(self, x: Floats) -> Floats:
        return self.cores_["filter"].forward(x, None, len(self.taps_))

    def edges(self, name: str) -> list[list[float]] | None:
        """The `passband` or `stopband` as a list of bands, if it was given."""
        given = getattr(self, name)
        return None if given is None else np.reshape(np.asarray(given, float), (-1, 2)).tolist()

    def impulse_response(self) -> Floats:
        """The taps that best explain what the hardware makes of white noise, by least squares.

        Unlike the cells' contents, this takes in converters, clipping and the arithmetic. Unlike
        the response to one impulse, it averages the noise of single reads away.
        """
        from scipy.linalg import solve_toeplitz

        taps = len(self.taps_)
        steps = max(_PROBE_STEPS, 32 * taps)
        probe = self._recall_rng().uniform(-LEVEL, LEVEL, steps) * self.amplitude_
        spectrum = np.fft.rfft(probe)
        # The probe is led in by its own end, so that the normal equations are exactly Toeplitz.
        shown = np.concatenate([probe[steps - taps :], probe])[None, :, None]

        def correlation(signal: Floats) -> Floats:
            found: Floats = np.fft.irfft(np.fft.rfft(signal) * spectrum.conj(), steps)[..., :taps]
            return found

        def identify(net: Self) -> Floats:
            cross = correlation(net._respond(shown)[:, taps:, 0].astype(np.float64))
            found: Floats = solve_toeplitz(correlation(probe), cross.T, check_finite=False).T
            return found

        return self._answer(identify)


def _checked(given: Any) -> Floats:
    """The taps of one filter, from numbers or from the file that holds them."""
    if given is None:
        raise InputError("taps: this is required")
    what = "taps"
    if isinstance(given, str | os.PathLike):
        from hwsim.data.users import read_taps

        given, what = read_taps(given), os.fspath(given)
    taps = checks.numbers(given, what).astype(np.float64)
    if not taps.size or taps.size != max(taps.shape, default=1):
        raise InputError(f"{what}: expected one column or one row of taps, not {taps.shape}")
    if taps.size > MOST_TAPS:
        raise InputError(f"{what}: {taps.size:,} taps are more than the limit of {MOST_TAPS:,}")
    if not taps.any():
        raise InputError(f"{what}: every tap is zero")
    return taps.ravel()
