import pytest

import hwsim
from hwsim.study import load, train

MANY = 99_999_999


@pytest.mark.parametrize(
    ("paradigm", "key", "value"),
    [
        ("art1", "categories", MANY),
        ("art2", "categories", MANY),
        ("backpropagation", "hidden", [30_000, 30_000]),
        ("boltzmann-machine", "hidden", 100_000),
        ("counterpropagation", "units", MANY),
        ("learning-vector-quantizer", "units", MANY),
        ("lvq1", "units_per_class", MANY),
        ("madaline", "units", MANY),
        ("self-organising-map", "grid", [100_000, 100_000]),
        ("sparse-distributed-memory", "locations", MANY),
    ],
)
def test_a_network_past_the_limit_is_refused_before_it_is_made(paradigm, key, value):
    study = load({"model": {"paradigm": paradigm, key: value}})
    with pytest.raises(hwsim.InputError, match=f"{key}: .* more than the limit of 268,435,456"):
        train(study, study.designs[0])
