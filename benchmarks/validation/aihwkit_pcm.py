"""One network on PCM at three ages, in hwsim and in aihwkit, with the same settings.

Run it where both are installed: `python benchmarks/validation/aihwkit_pcm.py [CHIPS]`.
Each cell is a mean over chips, with its 95% interval. The error is the root mean square of the
logits less those of the float network, over that of the float network's.
"""

import sys

import numpy as np
import torch
from aihwkit.inference import GlobalDriftCompensation, PCMLikeNoiseModel
from aihwkit.nn import AnalogLinear
from aihwkit.simulator.configs import (
    BoundManagementType,
    InferenceRPUConfig,
    NoiseManagementType,
    WeightNoiseType,
)

import hwsim
from hwsim.data import load
from hwsim.paradigms import BackpropagationClassifier

AGES_S = {"1 min": 60.0, "1 day": 86400.0, "1 year": 31557600.0}
CHIPS = int(sys.argv[1]) if len(sys.argv) > 1 else 400
G_MAX_US = 25.0


class BothDevices(PCMLikeNoiseModel):
    """aihwkit's device model, but each device of a pair drifts from its own conductance.

    As shipped, aihwkit keeps only the programmed weight, and maps it to a new pair before drifting.
    """

    def apply_programming_noise(self, weights):
        targets, scale = self.g_converter.convert_to_conductances(weights)
        written = [self.apply_programming_noise_to_conductance(g) for g in targets]
        exponents = [self.generate_drift_coefficients(g) for g in targets]
        self.kept = written, scale
        return self.g_converter.convert_back_to_weights(written, scale), exponents

    def apply_drift_noise(self, weights, drift_noise_parameters, t_inference):
        written, scale = self.kept
        pairs = zip(written, drift_noise_parameters, strict=True)
        drifted = [self.apply_drift_noise_to_conductance(*pair, t_inference) for pair in pairs]
        return self.g_converter.convert_back_to_weights(drifted, scale)


class FirstReadBaseline(GlobalDriftCompensation):
    """The baseline is a real read at 20 s. As shipped, it is taken without any 1/f noise."""

    def init_baseline(self, tile):
        model, written = tile.rpu_config.noise_model, tile.programmed_weights
        tile.tile.set_weights(model.apply_drift_noise(written, tile.drift_noise_parameters, 0.0))
        return super().init_baseline(tile)


def centred(outputs):
    return outputs - outputs.mean(axis=-1, keepdims=True)


def logits(net, x):
    return centred(np.log(net.predict_proba(x)))


def in_hwsim(net, x, compensated):
    converters = {"dac": {"range": "vector"}, "adc": {"range": 10}}
    design = hwsim.hardware("pcm", drift_compensation=compensated, **converters)
    chips = net.deploy(design, chips=CHIPS)
    return [logits(chips.advance(age_s - chips.age_s), x) for age_s in AGES_S.values()]


def in_aihwkit(net, x, compensation, model):
    layers = []
    for core in net.cores_.values():
        config = InferenceRPUConfig(noise_model=model(g_max=G_MAX_US))
        config.drift_compensation = compensation and compensation()
        config.mapping.weight_scaling_omega, config.mapping.weight_scaling_columnwise = 1.0, True
        config.mapping.digital_bias = True
        read = config.forward
        read.inp_res = read.out_res = 254.0
        read.out_bound, read.out_noise = 10.0, 0.04
        read.w_noise, read.w_noise_type = 0.0175, WeightNoiseType.PCM_READ
        read.noise_management = NoiseManagementType.ABS_MAX
        read.bound_management = BoundManagementType.NONE
        layer = AnalogLinear(core.slot.rows, core.slot.columns, True, config).eval()
        held = core.read()[0].T, core.read_bias()[0]
        layer.set_weights(*(torch.tensor(values, dtype=torch.float32) for values in held))
        layers.append(layer)
    outputs = np.empty((len(AGES_S), CHIPS, len(x), 10))
    for chip in range(CHIPS):
        for layer in layers:
            layer.program_analog_weights()
        for index, age_s in enumerate(AGES_S.values()):
            for layer in layers:
                layer.drift_analog_weights(age_s - 20)
            outputs[index, chip] = layers[1](torch.tanh(layers[0](torch.from_numpy(x))))
    return centred(outputs)


def percent(values):
    return f"{100 * values.mean():.2f} ± {196 * values.std(ddof=1) / len(values) ** 0.5:.2f}"


def main():
    torch.manual_seed(0)
    digits = load("digits")
    X, y = (digits.X / 16).astype(np.float32), digits.y
    net = BackpropagationClassifier(hidden=(32,)).fit(X[:1347], y[:1347])
    x, labels = X[1347:], y[1347:]
    exact = logits(net, x)
    print(f"Float accuracy {net.score(x, labels):.2%}; {CHIPS} chips.\n")
    print("| compensation | age | simulator | accuracy (%) | error (%) |\n|---|---|---|---|---|")
    for on in (True, False):
        with torch.no_grad():
            shipped = in_aihwkit(net, x, GlobalDriftCompensation if on else None, PCMLikeNoiseModel)
            matched = in_aihwkit(net, x, FirstReadBaseline if on else None, BothDevices)
        runs = {"hwsim": in_hwsim(net, x, on), "aihwkit": shipped, "aihwkit, matched": matched}
        for index, age in enumerate(AGES_S):
            for name, outputs in runs.items():
                accuracy = (outputs[index].argmax(axis=2) == labels).mean(axis=1)
                error = np.sqrt(
                    ((outputs[index] - exact) ** 2).mean(axis=(1, 2)) / (exact**2).mean()
                )
                cells = "on" if on else "off", age, name, percent(accuracy), percent(error)
                print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
