import numpy as np
import pytest

import hwsim

torch = pytest.importorskip("torch")
nn = torch.nn
from hwsim.torch import calibrate, clip, convert, select  # noqa: E402

LAYERS = {
    "linear": (lambda: nn.Linear(5, 3), (2, 4, 5)),
    "one vector": (lambda: nn.Linear(5, 3, bias=False), (5,)),
    "1-D": (lambda: nn.Conv1d(4, 6, 3, stride=2, padding=2, groups=2), (3, 4, 9)),
    "same": (lambda: nn.Conv2d(3, 4, (2, 3), padding="same", dilation=(1, 2)), (2, 3, 6, 7)),
    "reflected": (lambda: nn.Conv2d(3, 4, 3, padding=(1, 2), padding_mode="reflect"), (3, 6, 7)),
    "3-D": (lambda: nn.Conv3d(2, 3, 2, padding="valid"), (2, 2, 3, 4, 5)),
}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def perceptron():
    return nn.Sequential(nn.Linear(64, 32), nn.Tanh(), nn.Linear(32, 10))


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("case", LAYERS)
def test_a_layer_has_the_hardwares_output_and_the_float_gradient(case):
    make, shape = LAYERS[case]
    layer, x = make(), torch.randn(shape, requires_grad=True)
    exact, coarse = layer(x), convert(layer, "int4", calibration=x.detach())
    torch.testing.assert_close(convert(layer, "float32")(x), exact)
    assert 0.01 < (coarse(x) - exact).abs().max() / exact.abs().max() < 0.5
    seed = torch.randn_like(exact)
    torch.testing.assert_close(
        torch.autograd.grad(coarse(x), [x, *coarse.parameters()], seed),
        torch.autograd.grad(exact, [x, *layer.parameters()], seed),
    )


def test_training_meets_new_chips_and_evaluation_the_chosen_one():
    faulty, x = hwsim.hardware(kind="analog", faults={"stuck_high": 0.1}), torch.randn(4, 64)
    layer = nn.Linear(64, 10, bias=False)
    converted = convert(layer, faulty, x, seed=3)
    assert not torch.equal(converted(x), converted(x))
    select(converted.eval(), chip=2)
    weights = layer.weight.detach().numpy().T
    expected = faulty.build(3, seed=3).array(weights, name="layer").forward(x.numpy())[2]
    np.testing.assert_allclose(converted(x).detach(), expected, atol=1e-5)
    converted.weight.data *= 2
    np.testing.assert_allclose(converted(x).detach(), 2 * expected, atol=1e-5)


def test_an_old_chip_has_drifted():
    layer, x = nn.Linear(64, 10, bias=False), torch.randn(50, 64)
    converted = convert(layer, hwsim.hardware("pcm", drift_compensation=False), x).eval()
    young = converted(x).norm()
    select(converted, age="1 year")
    assert converted(x).norm() < 0.7 * young


def test_fine_tuning_recovers_accuracy_and_loads_back():
    from hwsim.data import load

    digits, network = load("digits"), perceptron()
    x, y = torch.tensor(digits.X / 16, dtype=torch.float32), torch.tensor(digits.y)

    def train(module, steps):
        optimiser = torch.optim.Adam(module.parameters(), 0.01)
        for rows in torch.randint(1200, (steps, 64)):
            optimiser.zero_grad()
            nn.functional.cross_entropy(module(x[rows]), y[rows]).backward()
            optimiser.step()
            if module is not network:
                clip(module)

    def accuracy(module):
        scores = []
        for chip in range(10):
            select(module.eval(), chip)
            scores.append((module(x[1200:]).argmax(1) == y[1200:]).float().mean())
        return np.mean(scores)

    train(network, 200)
    converted = convert(network, hwsim.hardware(kind="analog", output_noise=1.0), x[:200])
    before = accuracy(converted)
    train(converted.train(), 300)
    calibrate(converted, x[:200].split(50))
    assert accuracy(converted) > before + 0.05
    network.load_state_dict(converted.state_dict())
    assert torch.equal(network[0].weight, converted[0].weight)


def test_layers_can_be_skipped_or_given_their_own_hardware():
    network, x = nn.Sequential(perceptron(), nn.Linear(10, 2)), torch.randn(4, 64)
    mixed = hwsim.hardware("int4", layers={name: {"preset": "float32"} for name in ("0_0", "0_2")})
    torch.testing.assert_close(convert(network, mixed, x, skip=["1"])(x), network(x))
    assert not torch.allclose(convert(network, mixed, x)(x), network(x))


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: convert(nn.Sequential(nn.LSTM(2, 2)), "pcm"), "'0' is a LSTM"),
        (lambda: convert(nn.ReLU(), "pcm"), "no linear or convolution layer"),
        (lambda: convert(perceptron(), "pcm", skip=["9"]), "unknown submodule '9'"),
        (lambda: convert(perceptron(), "pcm")(torch.ones(64)), "calibration"),
        (lambda: convert(perceptron(), "float32")(torch.ones(2, 32)), r"inputs of \(2, 32\)"),
        (lambda: convert(perceptron(), {"preset": "pcm", "layers": {"x": {}}}), "unknown layer"),
        (lambda: select(perceptron()), "no hwsim layers"),
    ],
)
def test_what_cannot_be_honoured_is_refused(attempt, message):
    with pytest.raises(hwsim.InputError, match=message):
        attempt()


def test_a_loader_or_an_array_calibrates_as_a_tensor_does():
    module, x = nn.Linear(5, 3).eval(), torch.randn(12, 5)
    loader = torch.utils.data.DataLoader(torch.utils.data.TensorDataset(x, torch.zeros(12)), 4)
    plain, *others = (
        convert(module, "int4", given)(x) for given in (x, loader, x.double().numpy())
    )
    for other in others:
        torch.testing.assert_close(other, plain)


def test_a_layer_whose_hooks_would_be_lost_is_refused_unless_it_is_skipped():
    module = nn.ModuleDict({"head": nn.Linear(2, 2), "body": nn.Linear(2, 2)})
    module["head"].register_forward_hook(lambda layer, inputs, y: 2 * y)
    with pytest.raises(hwsim.InputError, match="'head' has hooks"):
        convert(module, "float32")
    assert type(convert(module, "float32", skip="head")["head"]) is nn.Linear
