import tracemalloc

import numpy as np
import pytest

import hwsim
from hwsim.network import graph as graphs
from hwsim.network import layers
from hwsim.network.graph import INPUT, Graph
from hwsim.network.layers import FIR, Convolution, Dense
from hwsim.network.periphery import Activation, Sum
from hwsim.network.routing import Reshape
from hwsim.network.windows import Windows
from hwsim.substrate.thresholds import Tanh

SAME = Windows((3,), (1,), (1,), (1,), (1,))
RESIDUAL = Graph(
    (
        Convolution("first", (INPUT,), 4, SAME),
        Activation("bent", ("first",), Tanh(), beside="first"),
        FIR("second", ("bent",), 4, 2),
        Sum("sum", ("second", "first")),
        Reshape("flat", ("sum",), (16,)),
        Dense("last", ("flat",), 4),
    )
)
X = np.random.default_rng(0).normal(size=(1, 4, 4, 4))


def cores(preset="pcm", chips=4, engine="numpy"):
    made, rng = hwsim.hardware(preset).build(chips, engine=engine), np.random.default_rng(1)
    rows = {"first": 12, "second": 8, "last": 16}
    return {n: made.array(rng.normal(size=(r, 4)) / 3, name=n).core for n, r in rows.items()}


def test_runs_of_samples_change_no_result_and_no_count(monkeypatch, engine):
    whole, pieces = cores(engine=engine), cores(engine=engine)
    expected = RESIDUAL.trace(whole, X)["last"]
    monkeypatch.setattr(graphs, "_MOST_VALUES", 3 * 4 * 16)
    monkeypatch.setattr(layers, "_PATCH_VALUES", 1)
    np.testing.assert_allclose(RESIDUAL.run(pieces, X), expected, atol=1e-5)
    assert pieces["second"].events()["macs"] == whole["second"].events()["macs"] == 16 * 8 * 4


def test_chip_k_is_the_same_in_any_population():
    alone = RESIDUAL.run(cores(chips=range(2, 3)), X)
    np.testing.assert_allclose(RESIDUAL.run(cores(), X)[2:3], alone, atol=1e-5)


@pytest.mark.parametrize("start", [node.name for node in RESIDUAL.nodes])
def test_it_restarts_from_any_node_without_reading_the_earlier_arrays(start):
    checkpoint = RESIDUAL.until(cores(), X, start)
    names, arrays = [node.name for node in RESIDUAL.nodes], cores()
    np.testing.assert_array_equal(RESIDUAL.resume(arrays, checkpoint), RESIDUAL.run(cores(), X))
    for name, core in arrays.items():
        assert bool(core.events()["macs"]) == (names.index(name) >= names.index(start))


def test_a_checkpoint_keeps_only_what_is_still_needed():
    assert set(RESIDUAL.until(cores(), X, "second").values) == {"first", "bent"}


def test_memory_does_not_grow_with_the_hidden_layers_of_many_chips():
    chips, rng = hwsim.hardware("float32").build(50, engine="numpy"), np.random.default_rng(0)
    shapes = {"wide": (50, 2, 200), "narrow": (50, 200, 1)}
    arrays = {n: chips.array(rng.normal(size=shape), name=n).core for n, shape in shapes.items()}
    graph = Graph((Dense("wide", (INPUT,), 200), Dense("narrow", ("wide",), 1)))
    tracemalloc.start()
    graph.run(arrays, np.ones((1, 4000, 2), np.float32))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50 * 4000 * 200 * 4 / 8


def test_errors_go_back_no_further_than_the_first_weights():
    arrays = cores("float64", None)
    tape = RESIDUAL.trace(arrays, X)
    RESIDUAL.errors(arrays, tape, {"last": tape["last"]})
    reads = {name: core.events().get("backward_reads", 0) for name, core in arrays.items()}
    assert reads == {"first": 0, "second": 16, "last": 4}


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([], "at least one node"),
        ([Dense("a", ("b",), 1)], "reads 'b'"),
        ([Dense("a", (INPUT,), 1), Dense("a", ("a",), 1)], "two nodes are named 'a'"),
        ([Dense("a", (INPUT,), 1), Dense("b", (INPUT,), 1)], "nothing reads the node 'a'"),
    ],
)
def test_a_graph_that_cannot_run_is_refused(nodes, message):
    with pytest.raises(hwsim.InputError, match=message):
        Graph(nodes)


def test_an_unknown_start_is_named():
    with pytest.raises(hwsim.InputError, match="Did you mean 'second'"):
        RESIDUAL.until(cores(), X, "secnod")
