import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.stats import ortho_group, unitary_group

import hwsim
from hwsim.optical import Phases, Splitters, decompose
from hwsim.optical.interferometer import layout, transfer

PATTERNS = ["clements", "reck"]


def haar(n, count=1, seed=0):
    return unitary_group.rvs(n, size=count, random_state=seed) if n > 1 else np.array([[1j]])


def awkward(n):
    rng = np.random.default_rng(n)
    yield from (haar(n), np.eye(n), -np.eye(n), np.eye(n)[::-1], np.eye(n)[rng.permutation(n)])
    yield from (np.diag(np.exp(7j * rng.random(n))), np.fft.fft(np.eye(n)) / np.sqrt(n))
    if n > 1:
        yield from (ortho_group.rvs(n, random_state=0), block_diag(haar(n // 2), haar(n - n // 2)))


def by_components(phases, alpha, beta):
    """The mesh as a plain product of phase shifters and splitters."""

    def splitter(error):
        c, s = np.cos(np.pi / 4 + error), np.sin(np.pi / 4 + error)
        return np.array([[c, 1j * s], [1j * s, c]])

    total = np.eye(phases.layout.modes, dtype=complex)
    for m, theta, phi, a, b in zip(
        phases.layout.mode, phases.theta, phases.phi, alpha, beta, strict=True
    ):
        inner, outer = np.diag([np.exp(1j * theta), 1]), np.diag([np.exp(1j * phi), 1])
        total[m : m + 2] = splitter(b) @ inner @ splitter(a) @ outer @ total[m : m + 2]
    return np.exp(1j * phases.output)[:, None] * total


def error(found, wanted):
    return np.sqrt((np.abs(found - wanted) ** 2).sum(axis=-1).mean())


def splitters(sigma, phases, seed=1):
    return Splitters(*np.random.default_rng(seed).normal(0, sigma, (2, *phases.theta.shape)))


@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_mesh_rebuilds_awkward_matrices_of_every_size(pattern):
    for n in [*range(1, 18), 31, 32, 63, 64]:
        for unitary in awkward(n):
            phases = decompose(unitary, pattern)
            np.testing.assert_allclose(phases.matrix(), unitary, atol=1e-10)
            assert ((phases.theta >= 0) & (phases.theta <= np.pi)).all()
            assert ((phases.phi >= 0) & (phases.phi < 2 * np.pi)).all()


@pytest.mark.parametrize("pattern", PATTERNS)
def test_the_phases_mean_what_the_components_do(pattern):
    phases, none = decompose(haar(7), pattern), np.zeros(21)
    np.testing.assert_allclose(by_components(phases, none, none), haar(7), atol=1e-12)
    errors = np.random.default_rng(0).normal(0, 0.1, (2, 21))
    found = phases.matrix(Splitters(*errors))
    np.testing.assert_allclose(found, by_components(phases, *errors), atol=1e-12)


def test_a_quarter_turn_splits_evenly():
    even = transfer(np.array([np.pi / 2]), np.zeros(1))[0]
    np.testing.assert_allclose(even, (1j - 1) / 2 * np.array([[1, 1], [1, -1]]))


@pytest.mark.parametrize(("pattern", "depth"), [("clements", 9), ("reck", 15)])
def test_the_identity_leaves_every_interferometer_in_the_bar_state(pattern, depth):
    phases = decompose(np.eye(9), pattern)
    np.testing.assert_allclose([phases.theta, phases.phi], np.full((2, 36), np.pi))
    assert phases.layout.column.max() + 1 == depth


@pytest.mark.parametrize("pattern", PATTERNS)
def test_the_phases_that_made_a_matrix_are_found_again(pattern):
    rng = np.random.default_rng(0)
    made = Phases(layout(pattern, 6), *rng.uniform(0.5, 2.6, (2, 15)), rng.uniform(0.5, 6, 6))
    found = decompose(made.matrix(), pattern)
    for name in ("theta", "phi", "output"):
        np.testing.assert_allclose(getattr(found, name), getattr(made, name), atol=1e-10)


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("n", [16, 32])
def test_errors_follow_their_laws(pattern, n):
    targets = haar(n, 20)
    phases = decompose(targets, pattern)
    errors = splitters(0.02, phases)
    plain = error(phases.matrix(errors), targets)
    assert plain == pytest.approx(np.sqrt(2 * (n - 1)) * 0.02, rel=0.1)
    assert error(phases.corrected(errors).matrix(errors), targets) < 0.15 * plain

    rng, angles = np.random.default_rng(2), (phases.theta, phases.phi, phases.output)
    noisy = Phases(phases.layout, *(rng.normal(angle, 0.01) for angle in angles))
    assert error(noisy.matrix(), targets) == pytest.approx(np.sqrt(n) * 0.01, rel=0.1)


def test_corrected_errors_grow_with_the_square_of_the_splitter_error():
    targets = haar(16, 600)
    phases = decompose(targets)
    errors = splitters(0.04, phases)
    found = error(phases.corrected(errors).matrix(errors), targets)
    assert found == pytest.approx(np.sqrt(2 / 3) * 16 * 0.04**2, rel=0.1)


@pytest.mark.parametrize("pattern", PATTERNS)
def test_correction_is_exact_where_no_interferometer_runs_out_of_range(pattern):
    rng = np.random.default_rng(0)
    angles = rng.uniform(0.5, 2.6, 120), rng.uniform(0, 6, 120), rng.uniform(0, 6, 16)
    phases = Phases(layout(pattern, 16), *angles)
    errors = splitters(0.02, phases)
    assert error(phases.corrected(errors).matrix(errors), phases.matrix()) < 1e-10


@pytest.mark.parametrize(("pattern", "fidelity"), [("clements", 0.999), ("reck", 0.926)])
def test_loss_distorts_a_triangle_more_than_a_rectangle(pattern, fidelity):
    targets = haar(32, 10)
    lossy = decompose(targets, pattern).matrix(loss_db=0.2)
    overlap = np.abs((targets.conj() * lossy).sum(axis=(1, 2))) ** 2
    found = overlap / (32 * (np.abs(lossy) ** 2).sum(axis=(1, 2)))
    assert 1 - found.mean() == pytest.approx(1 - fidelity, abs=0.0005, rel=0.1)


@pytest.mark.parametrize(("pattern", "method"), [("clements", "square"), ("reck", "triangle")])
@pytest.mark.parametrize("n", [5, 16])
def test_the_interferometer_package_rebuilds_the_same_matrix(pattern, method, n):
    peer = pytest.importorskip("interferometer")
    theirs, ours = getattr(peer, f"{method}_decomposition")(haar(n)), decompose(haar(n), pattern)
    np.testing.assert_allclose(ours.matrix(), theirs.calculate_transformation(), atol=1e-10)
    # Its angle gives the share of the light that stays in its arm as a cosine.
    staying = sorted(np.cos(splitter.theta) ** 2 for splitter in theirs.BS_list)
    if pattern == "clements":
        np.testing.assert_allclose(np.sort(np.sin(ours.theta / 2) ** 2), staying, atol=1e-9)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (np.ones((3, 3)), "not unitary"),
        (np.full((2, 2), np.nan), "not unitary"),
        (np.eye(3)[:2], "square"),
        ([1, 0], "square"),
        ([["a"]], "numbers"),
        ([[1, 0], [1]], "numbers"),
        (np.eye(513), "512 modes"),
    ],
)
def test_what_is_not_a_unitary_matrix_is_refused(given, message):
    with pytest.raises(hwsim.InputError, match=message):
        decompose(given)
