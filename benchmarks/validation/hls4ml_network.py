"""Set a whole dense network beside the C simulation of hls4ml, bit for bit.

    python benchmarks/validation/hls4ml_network.py [--record FILE]

It needs hls4ml and g++. A 64-16-12-10 network is trained on the digits for each case, and both
tools are given the same float weights, biases and 1,797 images. `--record` writes the weights and
some of hls4ml's outputs for tests/fixed/test_hls4ml.py.
"""

import argparse
import contextlib
import io
import json
import tempfile
from pathlib import Path
from typing import Any

import hls4ml
import numpy as np

from hwsim.data import load
from hwsim.fixed import Format
from hwsim.paradigms import BackpropagationClassifier

DEFAULT = dict.fromkeys(("weight", "bias", "accum", "result"), "ap_fixed<16,6>")
NARROW = {
    "weight": "ap_fixed<7,2,AP_RND,AP_SAT>",
    "bias": "ap_fixed<9,3,AP_RND_ZERO,AP_SAT>",
    "accum": "ap_fixed<9,4,AP_RND_CONV,AP_SAT>",
    "result": "ap_fixed<8,4,AP_RND_INF,AP_SAT_SYM>",
}
WRAPPING = DEFAULT | {"accum": "ap_fixed<12,3>"}
CASES = {
    "default, relu": ("relu", DEFAULT),
    "default, sigmoid table": ("logistic", DEFAULT),
    "default, tanh table": ("tanh", DEFAULT),
    "narrow and saturating, relu": ("relu", NARROW),
    "wrapping, relu": ("relu", WRAPPING),
}
TABLE = {"unit": "table", "entries": 1024, "index": "toward-zero", "format": "ap_fixed<18,8>"}
UNITS = {"relu": {}, "logistic": TABLE | {"range": 8}, "tanh": TABLE | {"range": 4}}
RECORDED_ROWS = 40


def design(activation: str, types: dict[str, str]) -> dict[str, Any]:
    """The hwsim keys for hls4ml's types. Its inputs and activations have the result type here."""
    return {
        "kind": "fixed",
        "input": types["result"],
        "weight": types["weight"],
        "bias": types["bias"],
        "product": types["accum"],
        "accumulator": types["accum"],
        "output": types["result"],
        "activation": UNITS[activation],
    }


def simulate(layers: list[Any], activation: str, types: dict[str, str], x: Any) -> Any:
    """The outputs of hls4ml's C simulation."""
    nodes: list[dict[str, Any]] = [
        {"class_name": "Input", "name": "x", "input_shape": [x.shape[1]]}
    ]
    for k, (weights, bias) in enumerate(layers):
        sizes = dict(zip(("n_in", "n_out"), weights.shape, strict=True))
        data = {"weight_data": weights, "bias_data": bias, "use_bias": True}
        nodes.append({"class_name": "Dense", "name": f"dense{k}", **sizes, **data})
        if k < len(layers) - 1:
            name = "sigmoid" if activation == "logistic" else activation
            nodes.append({"class_name": "Activation", "name": f"curve{k}", "activation": name})
    precision = {"default": types["result"], **types}
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        config = hls4ml.utils.config.create_config(output_dir=folder, backend="Vivado")
        config["HLSConfig"] = {"Model": {"Precision": precision, "ReuseFactor": 1}}
        model = hls4ml.model.ModelGraph.from_layer_list(config, nodes)
        model.compile()
        return model.predict(np.ascontiguousarray(x))


def main(record: Path | None) -> int:
    digits = load("digits")
    x, differing, networks, cases = digits.X / 16, 0, {}, {}
    print(f"hls4ml {hls4ml.__version__}")
    for name, (activation, types) in CASES.items():
        network = BackpropagationClassifier(hidden=(16, 12), activation=activation).fit(x, digits.y)
        for core in network.cores_.values():
            # hls4ml writes its weights in decimal, to as many places as they have fraction bits.
            core.write(core.read().round(3))
            core.write_bias(core.read_bias().round(3))
        layers = [(core.read()[0], core.read_bias()[0]) for core in network.cores_.values()]
        expected = simulate(layers, activation, types, x)
        for engine in ("numpy", "opencl"):
            deployed = network.deploy(design(activation, types), engine=engine)
            wrong = int(np.sum(deployed.graph_.run(deployed.cores_, x[None])[0] != expected))
            overflows = sum(layer["accumulator_overflows"] for layer in deployed.events().values())
            differing += wrong
            print(
                f"{name:28} {engine:7} {wrong} of {expected.size:,} outputs differ; {overflows:,} "
                f"sums overflowed; accuracy {np.mean(expected.argmax(axis=1) == digits.y):.1%}"
            )
        networks[activation] = [[part.tolist() for part in layer] for layer in layers]
        codes = Format.parse(types["result"]).encode(expected[:RECORDED_ROWS])
        cases[name] = [activation, design(activation, types), codes.tolist()]
    if record:
        content = {"hls4ml": hls4ml.__version__, "networks": networks, "cases": cases}
        record.write_text(json.dumps(content, separators=(",", ":")) + "\n")
    return int(differing > 0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--record", type=Path, metavar="FILE")
    raise SystemExit(main(parser.parse_args().record))
