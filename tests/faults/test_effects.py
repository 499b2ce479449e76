"""What each fault does, against the same thing worked out by hand."""

import struct

import numpy as np
import pytest

import hwsim
from hwsim.faults import census, locate
from hwsim.paradigms import BoltzmannMachine, FuzzyAssociativeMemory, Hopfield
from hwsim.substrate.faults import DATAPATH, Injection

RNG = np.random.default_rng(0)
W, X = RNG.uniform(-1, 1, (6, 6)), RNG.uniform(-1, 1, (6, 6))
STAGES = ["", "input_", "accumulator_", "output_"]
FLOATS = {"float64": (64, "d"), "float32": (32, "f"), "float16": (16, "e"), "bfloat16": (16, "f")}
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def flipped_float(value, bit, dtype):
    """By `struct`. A bfloat16 is the top half of a float32."""
    code = FLOATS[dtype][1]
    raw = struct.pack(f"<{code}", value)
    word = int.from_bytes(raw, "little") ^ 1 << bit + 16 * (dtype == "bfloat16")
    return struct.unpack(f"<{code}", word.to_bytes(len(raw), "little"))[0]


def flipped_integer(code, bit, width):
    digits = list(format(code % 2**width, f"0{width}b"))
    digits[-1 - bit] = "10"[int(digits[-1 - bit])]
    return int("".join(digits), 2) - 2**width * (digits[0] == "1")


def each_bit(design, name, width, weight):
    """A 1 x 1 array, on which chip k has its bit k flipped."""
    injected = design.injected(Injection(0, "array0", name, np.arange(width)))
    return injected.build(width, engine="numpy").array([[weight]])


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize("dtype", FLOATS)
def test_a_flip_of_every_bit_of_every_float(dtype, stage):
    held = "float32" if stage == "accumulator_" and FLOATS[dtype][0] == 16 else dtype
    width = FLOATS[held][0]
    for value in (-0.8125, 1.5):
        weight, x = (1.0, value) if stage == "input_" else (value, 1.0)
        array = each_bit(hwsim.hardware(dtype), f"{stage}flipped", width, weight)
        wanted = np.array([flipped_float(value, bit, held) for bit in range(width)])
        if held != dtype:
            wanted = wanted.astype(np.dtype(dtype)).astype(np.float64)
        for found in (
            array.forward([x]),
            array.backward([x]),
            array.core.column(np.array([[[x]]]), 0),
        ):
            np.testing.assert_array_equal(found.ravel(), wanted)


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize("width", [4, 8, 16, 32, 48, 70])
def test_a_flip_of_every_bit_of_every_integer(width, stage):
    own, wide = f"ap_int<{width}>", "ap_int<100>"
    formats = {"input": "ap_int<4>", "weight": "ap_int<4>", "accumulator": wide, "output": wide}
    design = hwsim.hardware(kind="fixed", **formats | {stage.strip("_") or "weight": own})
    for code in (-3, 5):
        weight, x = (1, code) if stage == "input_" else (code, 1)
        array = each_bit(design, f"{stage}flipped", width, weight)
        wanted = [float(flipped_integer(code, bit, width)) for bit in range(width)]
        assert array.forward([x]).ravel().tolist() == wanted


@pytest.mark.parametrize("bits", [4, 8, 16])
def test_a_flip_of_every_bit_of_a_scaled_weight(bits):
    top = 2 ** (bits - 1) - 1
    for bit in range(bits):
        design = hwsim.hardware(f"int{bits}", faults={"flipped": {"rate": 1, "bits": bit}})
        codes = np.rint(W * top).astype(int).ravel().tolist()
        wanted = [flipped_integer(code, bit, bits) / top for code in codes]
        np.testing.assert_allclose(design.build().array(W, 1.0).read().ravel(), wanted, rtol=1e-14)


@pytest.mark.parametrize("when", ["manufacture", "read"])
@pytest.mark.parametrize("name", DATAPATH)
def test_fixed_point_faults_are_the_same_on_both_engines(name, when, opencl):
    design = hwsim.hardware("int8", faults={name: {"rate": 0.05, "when": when}})

    def reads(engine):
        chips = design.build(6, engine=engine)
        array, bank = chips.array(W, bias=W[0]), chips.fir(W.reshape(3, 2, 6))
        found = [array.forward(X), bank.forward(X[:, :2])]
        array.calibrate(X, X)
        bank.calibrate(X[:, :2])
        found += [array.forward(X), array.backward(X), bank.forward(X[:, :2])]
        array.update(X, X, 0.1)
        return [one.tobytes() for one in (*found, array.forward(X))]

    assert reads("numpy") == reads("opencl")


@pytest.mark.parametrize(
    "keys", [{}, {"tile": [4, 4]}, {"tile": [4, 4], "mapping": "offset", "reference": "column"}]
)
@pytest.mark.parametrize("name", ["dead_row", "dead_column"])
def test_a_dead_line_takes_its_weights_off_its_own_tile(name, keys):
    array = hwsim.hardware(kind="analog", faults={name: 0.3}, **keys).build(6).array(W, 1.0)
    dead, tile = locate(array, name)[:, 0], np.arange(6) // (4 if keys else 6)
    if name == "dead_row":
        wanted = np.where(dead[:, tile].mT, 0, W)
    else:
        # With an offset, a weight is its own column less the reference column of its tile.
        offset, live = float("reference" in keys), ~dead[:, tile]
        wanted = (W + offset) * live[..., :6] - (live[..., 6 + tile] if offset else 0)
    np.testing.assert_allclose(array.forward(X), X @ wanted, atol=1e-12)
    np.testing.assert_allclose(array.backward(X), X @ wanted.mT, atol=1e-12)


@pytest.mark.parametrize("bit", range(5))
def test_a_converter_bit_sticks_in_twos_complement(bit):
    codes = np.arange(-15, 16)
    wanted = [c if c >> bit & 1 else flipped_integer(c, bit, 5) for c in codes.tolist()]
    for side in ("dac", "adc"):
        keys = {
            side: {"bits": 5, "range": 1.0},
            f"faults.{side}_stuck_high": {"rate": 1, "bits": bit},
        }
        array = hwsim.hardware({"kind": "analog", "dac.range": 1.0}, **keys).build().array([[1.0]])
        np.testing.assert_allclose(
            15 * array.forward(codes[:, None] / 15).ravel(), wanted, atol=1e-9
        )


def test_a_cell_stuck_at_its_present_value_keeps_what_it_held_when_it_failed():
    fault = {"rate": 0.5, "when": "age", "by_age": 10}
    chips = hwsim.hardware(kind="analog", mapping="offset", faults={"stuck_present": fault}).build(
        6
    )
    array = chips.array(np.zeros((6, 6)), 1.0)
    array.write(W)
    chips.advance(10)
    array.write(X)
    chips.release()
    stuck = locate(array, "stuck_present")[:, 0]
    assert stuck.any()
    np.testing.assert_allclose(array.read(), np.where(stuck, W, X), atol=1e-12)


@pytest.mark.parametrize(
    "preset", ["float32", "int8", "pcm", "pulsed", "free-space", "holographic"]
)
def test_a_cut_connection_stays_at_zero_through_writes_and_learning(preset):
    array = hwsim.hardware(preset, faults={"cut_connection": 0.3}).build(6).array(W, 1.0)
    cut = locate(array, "cut_connection")
    array.write(X)
    array.update(X, W, 0.05)
    assert np.abs(array.read()[cut]).max() < 1e-12 < np.median(np.abs(array.read()[~cut]))


def test_a_flipped_weight_is_inverted_once_however_long_it_learns():
    array = (
        hwsim.hardware("float64", faults={"flipped": {"rate": 1, "bits": "sign"}}).build().array(W)
    )
    for steps in (1, 2):
        array.update(X, X, 0.1)
        np.testing.assert_allclose(array.read(), -(W + steps * 0.1 * X.T @ X))


@pytest.mark.parametrize("preset", ["float32", "int8", "pcm", "mesh"])
def test_a_dead_neuron_gives_nothing_and_a_saturated_one_wins(preset):
    def made(name):
        array = hwsim.hardware(preset, faults={name: {"count": 1}}).build(6).array(W - 2)
        return array, locate(array, name)[:, None].repeat(6, 1)

    array, dead = made("dead_neuron")
    np.testing.assert_array_equal(array.forward(X / 9, "logistic") == 0, dead)
    assert (array.winner(np.abs(X)) != dead.argmax(axis=2)).all()
    assert (array.settle(np.sign(X), 1).state[dead] == -1).all()
    array, saturated = made("saturated_neuron")
    assert (array.forward(X, "tanh")[saturated] > 0.99).all()
    assert (array.winner(X) == saturated.argmax(axis=2)).all()


def test_a_saturated_neuron_follows_the_weights_as_they_change():
    array = hwsim.hardware("float64", faults={"saturated_neuron": 1}).build().array(W)
    held = W
    for change, step in (
        (lambda: array.write(3 * W), 2 * W),
        (lambda: array.update(X, X, 1), X.T @ X),
    ):
        array.forward(X)
        change()
        held = held + step
        rail = np.abs(X).max(axis=1) * np.abs(held).sum(axis=0).max()
        np.testing.assert_allclose(array.forward(X)[:, 0], rail)


def test_a_clamp_holds_a_dead_unit_whatever_the_other_cues_clamp():
    machine = BoltzmannMachine().design(np.ones((3, 3)) - np.eye(3))
    dead = machine.deploy(hwsim.hardware("float32", faults={"dead_neuron": 1}))
    assert dead.predict([1, 0, 0]).tolist() == [1, -1, -1]
    assert dead.predict([[1, 0, 0], [0, 1, 0]]).tolist() == [[1, -1, -1], [-1, 1, -1]]


@pytest.mark.parametrize(("preset", "name"), [("int8", "output_flipped"), ("pcm", "dac_stuck_low")])
def test_max_min_recall_refuses_the_faults_of_parts_that_it_does_not_use(preset, name):
    memory = FuzzyAssociativeMemory().fit([0.3, 1.0], [0.8, 0.4])
    with pytest.raises(hwsim.InputError, match=f"{name} would do nothing.*It has cut_connection"):
        memory.deploy(hwsim.hardware(preset, faults={name: 0.1})).predict([0.3, 1.0])


@pytest.mark.parametrize(
    ("preset", "name"),
    [("int8", f"{stage}flipped") for stage in STAGES[1:]]
    + [("pcm", "dac_flipped"), ("pcm", "adc_stuck_high")],
)
def test_a_batch_meets_the_faults_that_each_of_its_vectors_would(preset, name):
    weights, x = np.random.default_rng(1).uniform(-1, 1, (2, 16, 16))
    designs = [hwsim.hardware(preset, faults=f) for f in ({name: {"count": 2}},) * 2 + ({},)]
    whole, single, sound = (one.build(3, engine="numpy").array(weights) for one in designs)
    for array in (whole, single, sound):
        array.calibrate(x)
    y = whole.forward(x)
    np.testing.assert_allclose(y, np.hstack([single.forward(row) for row in x]), atol=1e-5)
    assert not np.allclose(y, sound.forward(x))


def test_a_neuron_that_is_dead_for_one_read_loses_that_contest_alone():
    design = hwsim.hardware("float32", faults={"dead_neuron": {"rate": 0.4, "when": "read"}})
    sums = design.build(6).array(-np.abs(W)).forward(np.abs(X))
    winners = design.build(6).array(-np.abs(W)).winner(np.abs(X))
    np.testing.assert_array_equal(winners, np.where(sums == 0, -np.inf, sums).argmax(axis=2))


@pytest.mark.parametrize(("cut", "least"), [(0.5, 0.99), (0.8, 0.85)])
def test_a_hopfield_network_survives_the_loss_of_most_of_its_connections(cut, least):
    patterns = np.random.default_rng(0).choice([-1.0, 1.0], (25, 500))
    design = hwsim.hardware("float32", faults={"cut_connection": {"rate": cut, "symmetric": True}})
    damaged = Hopfield().fit(patterns).deploy(design, chips=3, engine="numpy")
    (weights,) = damaged.weights().values()
    np.testing.assert_array_equal(weights, weights.mT)
    ((sites, struck),) = census(damaged)["cut_connection"].values()
    assert struck / sites == pytest.approx(cut, abs=0.01)
    assert least <= (damaged.recall(patterns).state * patterns).mean() < 1
