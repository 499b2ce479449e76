"""The description that every kind of hardware extends."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from html import escape
from typing import TYPE_CHECKING, Any, ClassVar, Self

from pydantic import Field, PrivateAttr, model_validator

from hwsim.errors import InputError, at, unknown
from hwsim.substrate.description import Plugin, dotted, merge
from hwsim.substrate.effects import Effect, reset
from hwsim.substrate.faults import ANY_KIND, Fault, Injection, check_faults, layer_of
from hwsim.substrate.repair import Repair

if TYPE_CHECKING:
    from hwsim.arrays import Floats
    from hwsim.substrate.chips import Substrate
    from hwsim.substrate.core import Core, Slot


class Hardware(Plugin):
    """A frozen description of a design. `hwsim.hardware` makes one, and `build` makes chips."""

    GROUP = "hwsim.hardware"
    SELECTOR = "kind"

    faults: dict[str, Fault] = Field(default_factory=dict)
    """Faults by name. A number is short for `{rate = ...}`."""
    repair: Repair = Repair()
    """Spares, redundancy and other ways to bear faults."""
    layers: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """Changes to any key, by layer name. With a `preset` or another `kind`, a layer starts anew."""

    FAULT_SITES: ClassVar[Mapping[str, str]] = {}
    """The faults that this kind has, each with the site (of `Core.sites`) that it strikes."""

    COLUMNS_APART: ClassVar[bool] = False
    """Whether reads have no noise, and each calibrated column depends on its own weights alone."""

    STRUCTURAL: ClassVar[tuple[str, ...]] = (
        "layers",
        "repair",
    )
    """The keys that belong to no effect: they say how it is built, and cause no error alone."""

    _injection: Injection | None = PrivateAttr(None)

    @abstractmethod
    def core(self, slot: Slot, weights: Floats, bias: Floats | None) -> Core:
        """Make one array on every chip, and program it."""

    @property
    def kind(self) -> str:
        return self.registered_name()

    @property
    def needs_ranges(self) -> bool:
        """Whether calibration changes how this hardware reads."""
        return self.scales_weights or self.repair.clip is not None

    @property
    def scales_weights(self) -> bool:
        """Whether weights are held as shares of a full scale."""
        return False

    @property
    def learning_rescales(self) -> bool:
        """Whether chips that learn scale each vector by its peak, and deployed ones do not."""
        return self.scales_weights

    @property
    def signed_weights(self) -> bool:
        """Whether a negative weight may be written."""
        return True

    @property
    def impossible_repairs(self) -> dict[str, str]:
        """The keys of `repair` that this hardware cannot have, each with the reason."""
        return {"compensate": "this hardware does not hold a weight on a pair of cells"}

    @property
    def fault_sites(self) -> dict[str, str]:
        """Every fault that this hardware can have, with the site that it strikes."""
        return {**self.FAULT_SITES, **ANY_KIND}

    def effects(self) -> dict[str, Effect]:
        """Each cause of error by name, for error budgets. With all off, reads are as in float."""
        faults = {f"{name} faults": reset(f"faults.{name}") for name in self.faults}
        return faults | {"repair's clipping": reset("repair.clip", "repair.clip_to")}

    def mantissa_bits(self, site: str) -> int | None:
        """The stored bits of the mantissa, where a site's words are floats."""
        return None

    @property
    def injection(self) -> Injection | None:
        return self._injection

    def injected(self, injection: Injection) -> Self:
        """The same hardware, whose populations are copies of one chip with a fault each."""
        design = self.model_copy()
        design._injection = injection
        return design

    @model_validator(mode="after")
    def _check_faults_and_layers(self) -> Self:
        check_faults(self.faults, self.fault_sites, self.mantissa_bits)
        self.repair.check(self.fault_sites, self.impossible_repairs)
        for name in self.layers:
            with at(f"layers.{name}"):
                self.for_layer(name)
        return self

    def for_layer(self, name: str) -> Hardware:
        """The hardware that the layer `name` runs on."""
        from hwsim.substrate.catalogue import hardware

        name = name if name in self.layers else layer_of(name)
        if name not in self.layers:
            return self
        changes = self.layers[name]
        if any(key.partition(".")[0] == "layers" for key in changes):
            raise InputError("a layer has no layers of its own")
        if "preset" in changes or changes.get("kind", self.kind) != self.kind:
            return hardware(changes)
        return Hardware.select(merge({**self.table(), "layers": {}}, changes))

    def named_layers(self) -> list[str]:
        """The layers that `layers` or a fault names."""
        return [*self.layers, *(n for fault in self.faults.values() for n in fault.named_layers())]

    def check_layers(self, names: Iterable[str]) -> None:
        """Refuse settings for a layer that is not among `names`, since they would do nothing."""
        known = {each for name in names for each in (name, layer_of(name))}
        for name in self.named_layers():
            if name not in known:
                raise unknown("layer", name, known)

    def build(
        self,
        chips: int | range | None = None,
        seed: int = 0,
        engine: str = "auto",
        device: str | int | None = None,
    ) -> Substrate:
        """Manufacture chips.

        Parameters
        ----------
        chips
            How many, or a range of chip numbers. `None` makes chip 0 and drops the chip axis.
        seed
            With the chip's number and an array's name, this fixes every random draw.
        engine
            `"numpy"`, `"opencl"`, or `"auto"` to choose call by call.
        device
            An OpenCL device, by its number in `hwsim devices` or by part of its name.
        """
        from hwsim.substrate.chips import Substrate

        return Substrate(self, chips, seed, engine, device)

    def __repr__(self) -> str:
        return f"hardware({', '.join(f'{key}={value!r}' for key, value in self.table().items())})"

    __str__ = __repr__

    def _repr_html_(self) -> str:
        rows = "".join(
            f'<tr><th style="text-align: left">{escape(key)}</th><td>{escape(str(value))}</td></tr>'
            for key, value in dotted(self.table()).items()
        )
        return f"<table><caption>Hardware, in SI units</caption>{rows}</table>"
