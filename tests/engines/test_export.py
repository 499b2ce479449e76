import numpy as np
import pyopencl as cl
import pytest

import hwsim
from hwsim.cli import main
from hwsim.engines.opencl import devices, programs
from hwsim.engines.opencl.export import export
from hwsim.engines.opencl.runtime import Runtime

RNG = np.random.default_rng(0)
W, X = RNG.normal(size=(5, 4)), RNG.normal(size=(7, 5))


def work(engine, columns=4):
    chips = hwsim.hardware(kind="analog", output_noise=0.1).build(2, engine=engine)
    hidden = chips.array(W[:, :columns]).forward(X)
    return hwsim.hardware("float32").build(2, engine=engine).fir(np.ones((3, 4, 1))).forward(hidden)


@pytest.fixture(scope="module")
def folder(opencl, tmp_path_factory):
    """An export, with each source compiled alone by the default device in the vendor's place."""
    folder, runtime = tmp_path_factory.mktemp("export") / "new", devices.choose()
    with export(folder) as sources:
        work("opencl")
    for source in sources:
        program = programs.build(runtime.context, runtime.device, source.read_text())
        source.with_suffix(".aocx").write_bytes(program.get_info(cl.program_info.BINARIES)[0])
    return folder


@pytest.fixture
def board(folder, monkeypatch):
    """A device that has the binaries, and cannot compile."""
    monkeypatch.setenv("HWSIM_BINARIES", str(folder))
    runtime = Runtime(devices.choose().device, "fpga")
    monkeypatch.setattr(devices, "choose", lambda wanted=None: runtime)
    monkeypatch.setattr(programs, "build", None)
    return runtime


def test_all_the_layers_share_one_program_with_its_compile_command(folder):
    stems = sorted(path.stem for path in folder.glob("*.cl"))
    assert [stem.rsplit("_", 1)[0] for stem in stems] == ["fpga_tasks", "probe"]
    assert all(f"{stem}.cl -o {stem}.aocx" in (folder / "README.md").read_text() for stem in stems)


def test_the_binaries_alone_run_the_work(board):
    assert devices.probe(board) == ""
    np.testing.assert_allclose(work("opencl"), work("numpy"), atol=1e-4)


def test_a_shape_that_was_not_exported_is_refused(board):
    with pytest.raises(hwsim.InputError, match="export it again"):
        work("opencl", columns=3)
    with pytest.raises(hwsim.InputError, match=r"normal_\w+\.aocx is missing"):
        hwsim.hardware("pcm").build(engine="opencl").array(W).forward(X)


def test_the_test_vectors_replay_on_the_binaries(folder, board):
    paths = list((folder / "vectors").iterdir())
    assert len(paths) == 3
    for launch in map(np.load, paths):
        program = programs.load(board.context, board.device, folder, str(launch["program"]))
        kernel = cl.Kernel(program, str(launch["kernel"]))
        args = [None] * kernel.num_args
        for name, values in launch.items():
            if name.startswith(("value", "before")):
                held = values.tobytes() if "value" in name else board.upload(values, True)
                args[int(name.split("_")[1])] = held
        local = launch["local_size"].tolist() or None
        board.launch(kernel, launch["global_size"].tolist(), *args, local=local)
        assert launch[f"after_{len(args) - 1}"].any()
        for name, wanted in launch.items():
            if name.startswith("after"):
                found = board.download(args[int(name[6:])], wanted.shape, wanted.dtype)
                np.testing.assert_allclose(found, wanted, atol=1e-5)


def test_a_folder_that_holds_something_is_left_alone(folder):
    with pytest.raises(hwsim.InputError, match="already holds"), export(folder):
        pytest.fail("the work should not start")


def test_the_command_exports_a_design_of_a_study(opencl, tmp_path, capsys):
    study = tmp_path / "study.toml"
    study.write_text(
        'chips = 2\n[model]\nparadigm = "backpropagation"\nhidden = [3]\nepochs = 1\n'
        '[hardware.a]\npreset = "free-space"\n[hardware.b]\npreset = "float32"\n'
    )
    with pytest.raises(SystemExit) as stop:
        main(["kernels", "export", str(study), "--out", str(tmp_path / "out"), "--hardware", "a"])
    assert stop.value.code == 0, capsys.readouterr().err
    (source,) = (tmp_path / "out").glob("fpga_tasks_*.cl")
    assert source.read_text().count("\nREAD_KERNEL(") == 2
    assert "\nPRODUCT_KERNEL(" not in source.read_text()
