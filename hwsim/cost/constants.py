"""The constants of the cost model. Each names its source, or says that it is assumed."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from hwsim.errors import InputError
from hwsim.substrate.description import Description
from hwsim.substrate.quantities import Number, Whole, in_units

Joules = Annotated[float, in_units("J"), Field(ge=0, le=1)]
Watts = Annotated[float, in_units("W"), Field(ge=0, le=1e4)]
Farads = Annotated[float, in_units("F"), Field(ge=0, le=1e-6)]
Area = Annotated[float, in_units("m^2"), Field(ge=0, le=1)]
Time = Annotated[float, in_units("s"), Field(ge=0, le=1e3)]
Volts = Annotated[float, in_units("V"), Field(gt=0, le=100)]
Node = Annotated[float, in_units("m"), Field(ge=1e-9, le=1e-5)]
Share = Annotated[Number, Field(gt=0, le=1)]

UM2 = 1e-12


class Logic(Description):
    """Digital circuits, as they would be at `logic.node` and `logic.supply`."""

    node: Node = 45e-9
    """The process at which this table holds. Source: Horowitz, ISSCC 2014."""
    supply: Volts = 0.9
    """The supply at which this table holds. Source: Horowitz 2014."""
    add_energy: Joules = 0.1e-12 / 32
    """An integer addition, per bit. Source: 0.1 pJ for 32 bits, Horowitz 2014."""
    multiply_energy: Joules = 3.1e-12 / 32**2
    """An integer product, per pair of bits. Source: 3.1 pJ for 32 bits, Horowitz 2014."""
    add_area: Area = 137 * UM2 / 32
    """An integer adder, per bit. Assumed: 137 µm² for 32 bits, after Dally, NIPS 2015."""
    multiply_area: Area = 3495 * UM2 / 32**2
    """An integer multiplier, per pair of bits. Assumed: 3,495 µm² for 32 bits, after Dally."""
    float16_add_energy: Joules = 0.4e-12
    """Source: Horowitz 2014."""
    float32_add_energy: Joules = 0.9e-12
    """Source: Horowitz 2014."""
    float16_multiply_energy: Joules = 1.1e-12
    """Source: Horowitz 2014."""
    float32_multiply_energy: Joules = 3.7e-12
    """Source: Horowitz 2014."""
    float16_add_area: Area = 1360 * UM2
    """Assumed, after Dally 2015."""
    float32_add_area: Area = 4184 * UM2
    """Assumed, after Dally 2015."""
    float16_multiply_area: Area = 1640 * UM2
    """Assumed, after Dally 2015."""
    float32_multiply_area: Area = 7700 * UM2
    """Assumed, after Dally 2015."""
    register_energy: Joules = 3e-15
    """Clocking one bit into a flip-flop. Assumed."""
    register_area: Area = 6 * UM2
    """One flip-flop. Assumed."""
    sram_energy: Joules = 5e-12 / 32
    """One bit to or from a memory of up to 8 kB. It grows as the root of a larger size.
    Source: 10 pJ for 64 bits, Horowitz 2014."""
    sram_area: Area = 0.5 * UM2
    """One bit, with its share of decoders and sense amplifiers. Assumed."""
    leakage: Annotated[float, in_units("W/m^2"), Field(ge=0, le=1e8)] = 1e4
    """The static power of logic, memory and converters, per area, at any node.
    Assumed: 10 mW/mm²."""
    dram_energy: Joules = 640e-12 / 32
    """One bit from off the chip, at any node. Source: 1.3 nJ for 64 bits, Horowitz 2014."""
    dram_bandwidth: Annotated[float, in_units("byte/s"), Field(gt=0)] = 25.6e9
    """Assumed: one channel of DDR4-3200."""


class Converters(Description):
    """The converters of every analog and optical design. They do not shrink with the node."""

    model: Literal["murmann", "walden"] = "murmann"
    """An ADC of b bits spends `(b bit_capacitance + 4^b noise_capacitance) supply²`, or
    `2^b step_energy`. Source: the first is that of ZigZag-IMC (Sun et al., ICCAD 2023)."""
    bit_capacitance: Farads = 100e-15
    """Source: ZigZag-IMC, at 28 nm."""
    noise_capacitance: Farads = 1e-18
    """Source: ZigZag-IMC, at 28 nm."""
    step_energy: Joules = 15e-15
    """Walden's figure of merit. Assumed: SAR converters lie from about 5 to 50 fJ."""
    dac_capacitance: Farads = 50e-15
    """A DAC of b bits spends `b dac_capacitance supply²`. Source: ZigZag-IMC, at 28 nm."""
    bit_time: Time = 0.640e-9
    """An ADC takes `b (bit_time + rows row_time)`. Source: ZigZag-IMC, at 28 nm."""
    row_time: Time = 6.53e-12
    """What each cell on its line adds. Source: ZigZag-IMC, at 28 nm."""
    dac_bit_area: Area = 10 * UM2
    """A DAC and its line driver, per bit. Assumed."""
    adc_energy: Joules | None = None
    """One conversion of any width, in place of the model's. Assumed: none."""
    adc_time: Time | None = None
    """One conversion of any width, in place of the model's. Assumed: none."""
    adc_area: Area | None = None
    """One ADC of any width, in place of `2^b 10^(1.206 - 0.0369 b)` µm². Source: ZigZag-IMC."""
    unstated_bits: Annotated[Whole, Field(ge=2, le=24)] = 8
    """The width at which a converter without `bits` is priced. Assumed."""

    @model_validator(mode="after")
    def _keys_are_used(self) -> Self:
        laws = {"murmann": ["bit_capacitance", "noise_capacitance"], "walden": ["step_energy"]}
        unused = {
            key: f"model = {self.model!r}"
            for model, keys in laws.items()
            if model != self.model
            for key in keys
        }
        if self.adc_energy is not None:
            unused |= dict.fromkeys(["model", *laws[self.model]], "adc_energy")
        if self.adc_time is not None:
            unused |= dict.fromkeys(["bit_time", "row_time"], "adc_time")
        for key, cause in unused.items():
            if getattr(self, key) != type(self).model_fields[key].default:
                raise InputError(f"{key} does nothing beside {cause}")
        return self


class Crossbars(Description):
    """Resistive and capacitive cells."""

    read_voltage: Volts = 0.2
    """Across a cell, at full-scale input. Assumed."""
    read_time: Time = 10e-9
    """One pulse on the rows. Assumed."""
    activity: Share = 1 / 3
    """The mean square of the drive, where calibration has not measured it. Assumed: uniform."""
    cell_squares: Annotated[Number, Field(ge=0, le=1e9)] = 60
    """A cell and its access transistor, in units of the node squared. Assumed."""
    capacitance_density: Annotated[float, in_units("F/m^2"), Field(gt=0)] = 1e-2
    """Of a storage capacitor. Assumed: 10 fF/µm²."""
    write_energy: Joules = 10e-12
    """One attempt to write a non-volatile cell. A capacitor takes `C V²`. Assumed."""
    write_time: Time = 100e-9
    """One attempt to write a row of a tile. Assumed."""
    pulse_energy: Joules = 0.1e-12
    """One learning pulse on one device. Assumed."""
    pulse_time: Time = 1e-9
    """One bit of a pulse train. Assumed."""


class Optics(Description):
    """Optical devices. Zhu et al. is Lightening-Transformer, HPCA 2024."""

    wall_plug_efficiency: Share = 0.2
    """Light out of a laser over the power into it. Source: Zhu et al."""
    laser_area: Area = 400 * 300 * UM2
    """Source: Zhu et al."""
    modulator_energy: Joules = 450e-15
    """One symbol of a Mach-Zehnder modulator, or of a free-space source. Source: Zhu et al."""
    modulator_area: Area = 260 * 20 * UM2
    """Source: Zhu et al."""
    ring_modulator_energy: Joules = 42e-15
    """One symbol of a ring modulator. Source: Zhu et al."""
    ring_modulator_power: Watts = 1.2e-3
    """What holds a ring modulator on its wavelength. Source: Zhu et al."""
    detector_energy: Joules = 1.1e-3 / 5e9
    """One reading of a photodiode, at any speed. Source: 1.1 mW at 5 GHz, Zhu et al."""
    detector_area: Area = 4 * 10 * UM2
    """Source: Zhu et al."""
    amplifier_energy: Joules = 3e-3 / 5e9
    """One reading of a transimpedance amplifier, at any speed. Source: 3 mW at 5 GHz, Zhu et al."""
    amplifier_area: Area = 50 * UM2
    """Source: Zhu et al."""
    interferometer_area: Area = 180 * 100 * UM2
    """One cell of a mesh. Source: Zhu et al."""
    interferometer_delay: Time = 2.5e-12
    """The flight through one cell. Assumed: 180 µm at a group index of 4.2."""
    heater_power: Watts = 24.8e-3
    """One heater of a mesh, at the mean phase of π. Source: Harris et al., Opt. Express 22,
    10487 (2014)."""
    heater_time: Time = 2e-6
    """To set a tile's heaters. Source: Zhu et al."""
    ring_power: Watts = 5.2e-3
    """What holds one ring in tune. Assumed, after Tait et al., Sci. Rep. 7, 7430 (2017)."""
    ring_area: Area = 25 * 25 * UM2
    """One ring at a pitch of 25 µm. Assumed."""
    pixel_area: Area = 8 * 8 * UM2
    """One pixel of a spatial light modulator. Assumed."""
    pixel_power: Watts = 5e-6
    """One pixel's share of a panel and its driver. Assumed: 10 W for two million."""
    liquid_crystal_time: Time = 1 / 60
    """To show another mask or page. Assumed."""
    micromirror_time: Time = 50e-6
    """To show another frame. Assumed."""
    flight_time: Time = 1.3e-9
    """Through free-space optics. Assumed: four focal lengths of 100 mm."""
    crystal_area: Area = 1e-4
    """The face of one holographic crystal. Assumed: 1 cm²."""
    recording_power: Watts = 0.1
    """The light that writes or wipes a hologram. Assumed."""
    unstated_read_time: Time = 1e-9
    """One pass of a design that gives no `read_time`. Assumed."""
    unstated_photons: Annotated[Number, Field(ge=0, le=1e15)] = 1e4
    """Photons emitted per multiply-accumulate by a design that gives no light level. Assumed."""
