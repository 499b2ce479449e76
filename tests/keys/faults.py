import hwsim
from hwsim.substrate.faults import ANY_KIND, DATAPATH

DIGITAL, INT8 = {"preset": "float32"}, {"preset": "int8"}
ANALOG = {"kind": "analog", "dac": {"bits": 6}, "adc": {"bits": 8}}
OPTICAL = [{"kind": kind} for kind in ("free-space", "mesh", "microring", "holographic")]

CASES = [
    {"given": given, "key": f"faults.{name}", "value": 0.3}
    for given, names in [
        *((given, ANY_KIND) for given in (DIGITAL, INT8, ANALOG, *OPTICAL)),
        *((given, DATAPATH) for given in (DIGITAL, INT8)),
        (ANALOG, hwsim.hardware(ANALOG).FAULT_SITES),
    ]
    for name in names
]


def change(table, key, value, **more):
    given = {**INT8, "faults": {"flipped": table}}
    return dict(given=given, key=f"faults.flipped.{key}", value=value, **more)


AGE = {"rate": 0.05, "when": "age", "by_age": "2 years"}
WEAR = {"rate": 0.05, "when": "wear", "by_writes": 3}
MAPS = {"one.csv": "row,column,bit\n1,2,7\n", "other.csv": "row,column,bit\n2,1,7\n"}
CASES += [
    change({"count": 3}, "count", 4),
    change({"file": "one.csv"}, "file", "other.csv", files=MAPS),
    change({"rate": 0.05}, "when", "read"),
    change({"rate": 0.05}, "cluster", 2),
    *({**change({"rate": 0.05}, "", when), "key": "faults.flipped"} for when in (AGE, WEAR)),
    {
        "given": {**INT8, "faults": {"cut_connection": 0.3}},
        "key": "faults.cut_connection.symmetric",
        "value": True,
        "square": True,
    },
    change(AGE, "by_age", "1 day"),
    change(AGE, "weibull", 3),
    change(WEAR, "by_writes", 30),
]
