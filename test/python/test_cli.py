"""The `dyntensor` command."""

import json
import subprocess
import sys
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import dyntensor
import numpy as np
import onnx
import pytest
from dyntensor.cli import console, main
from dyntensor.cli.blame import Blame, Graph
from dyntensor.cli.compare import Tolerance, compare
from dyntensor.cli.peer import open_onnxruntime
from programs import count_up, dense, run_dense, save, top_k
from support import assert_same, parse_onnx, random

PLUGIN = Path(__file__).parents[2] / "build/lib/WrongRewritePlugin.so"
ODD_NAME = '../<b>"a"\x1b[2J\n\\&é'


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(dense(), tmp_path)
    save(top_k(), tmp_path, "top_k.onnx")
    np.save("x.npy", random(3, 8))
    np.savez("inputs.npz", x=random(3, 8))


@pytest.fixture
def command(capsys):
    """Returns a function that runs a command, checks its exit code and returns what it printed."""

    def run(line, code=0):
        found = main(line.split())
        printed = capsys.readouterr()
        assert found == code, printed
        return json.loads(printed.out) if "--json" in line else printed.out + printed.err

    return run


def test_installed_programs():
    def run(name, *arguments, **options):
        path = Path(sys.executable).with_name(name)
        return subprocess.run([path, *arguments], capture_output=True, text=True, **options)  # noqa: PLW1510

    missing = run("dyntensor", "run", "missing.onnx")
    assert missing.returncode == 3
    assert missing.stderr.startswith("dyntensor: error: cannot read missing.onnx")
    imported = run("dyn-translate", "--import-onnx", "top_k.onnx", check=True).stdout
    assert "topk" in run("dyn-opt", "--dyn-simplify", input=imported, check=True).stdout


def test_compile_then_run(command):
    assert command("compile model.onnx -o out.so --json")["bytes"] == Path("out.so").stat().st_size
    assert command("run out.so inputs.npz -o out.npz") == "y: float32[3, 64]\n"
    assert_same(np.load("out.npz")["y"], run_dense(random(3, 8)))
    assert "float32[?batch, 8]" in command("inspect out.so")


def test_failed_compile_leaves_the_output(command):
    Path("out.so").write_text("precious")
    Path("bad.onnx").write_text("not a model")
    before = set(Path().iterdir())
    assert "not an ONNX model" in command("compile bad.onnx -o out.so", 3)
    assert Path("out.so").read_text() == "precious"
    assert set(Path().iterdir()) == before


@pytest.mark.parametrize("inputs", ["inputs.npz", "x.npy", "x=x.npy", "set/input_0.pb", "set"])
def test_forms_of_input(command, inputs):
    Path("set").mkdir()
    onnx.save_tensor(onnx.numpy_helper.from_array(random(3, 8)), "set/input_0.pb")
    y = command(f"run model.onnx --json {inputs}")["outputs"]["y"]
    assert_same(np.array(y["values"], y["dtype"]), run_dense(random(3, 8)))


def test_output_file_holds_what_its_suffix_says(command):
    readers = {
        "y.npy": np.load,
        "y.pb": lambda path: onnx.numpy_helper.to_array(onnx.load_tensor(path)),
        "y.JSON": lambda path: np.float32(
            json.loads(Path(path).read_text())["outputs"]["y"]["values"]
        ),
        "tmp.a1b2": lambda path: np.load(path)["y"],
    }
    for path, read in readers.items():
        command(f"run model.onnx x.npy -o {path} --cpu Native --memory-limit 1.5G --timeout 1min")
        assert_same(read(path), run_dense(random(3, 8)))


def test_remarks_show_only_in_inspect(command):
    options = f"model.onnx --pass-plugin {PLUGIN} --passes remark,remark"
    assert command(f"inspect {options}").endswith("paths\n  MatMul 'project'  could be faster\n")
    assert "faster" not in command(f"compile {options} -o a.so")


def test_literals_and_strict_json(command):
    outputs = command("run top_k.onnx x=[1,Infinity,2] k=2 --json")["outputs"]
    assert outputs["values"]["values"] == ["inf", 2]


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("run model.onnx missing.npz", 2, "missing.npz: No such file"),
        ("run model.onnx junk.npz", 2, "junk.npz is not an .npz file"),
        ("run model.onnx junk.npy", 2, "junk.npy is not an .npy file"),
        ("run model.onnx junk.pb", 2, "junk.pb is not an ONNX value"),
        ("run model.onnx x=oops", 2, "neither an .npy or .pb file nor a value"),
        ("run model.onnx x.npy junk.npy", 2, "no input left for junk.npy"),
        ("run model.onnx x.npy --threads 0", 2, "threads must lie between"),
        ("run model.onnx x.npy -o no/out.npz", 2, "no/out.npz: No such file"),
        ("run model.onnx", 4, "input 'x' is missing"),
        ("run top_k.onnx x=[1] k=2", 4, "TopK 'best'"),
        ("run loop.onnx x=[1] steps=4000000000000000 --timeout 0.01", 4, "timed out"),
        ("run model.onnx x.npy -o y.csv", 2, "use the suffix .npz or"),
        ("run top_k.onnx x=[1] k=1 -o y.npy", 2, "can hold only one tensor"),
        ("run top_k.onnx x=1,5 k=1", 2, "comma is ambiguous"),
        ("compile model.onnx -o model.o", 2, "use the suffix .so"),
        ("bench model.onnx --trace trace.svg", 2, "use the suffix .json"),
        ("run junk.so", 3, "not a compiled DynTensor model"),
        ("compile model.onnx -o model.onnx", 2, "would replace the model"),
        ("compile model.onnx -o .", 2, "Is a directory"),
        ("compile model.onnx -o a.so --shape x=one", 2, "expected sizes such as"),
        ("compile model.onnx -o a.so --passes nonsense", 3, "'nonsense' does not refer to"),
        ("inspect model.onnx --emit nonsense", 3, "no stage or pass 'nonsense'"),
        ("inspect model.onnx --graph a.png", 2, "writes an .svg or a .dot file"),
        ("verify model.onnx --sample x=2,7", 4, "nothing was compared"),
        ("verify model.onnx --against top_k.onnx", 2, "one model has the outputs"),
        ("bench junk.so --profile", 2, "profiling needs an .onnx or .mlir file"),
    ],
)
def test_mistakes(command, line, code, message):
    for suffix in "npz", "npy", "pb", "so":
        Path(f"junk.{suffix}").write_bytes(b"\xff" * 99)
    save(count_up(), Path(), "loop.onnx")
    assert message in command(line, code)
    report = command(f"{line} --json", code)
    assert message in report["error"]
    assert report["exit_code"] == code


def test_progress(command, monkeypatch):
    monkeypatch.setattr("dyntensor.progress._QUIET_SECONDS", 0)
    assert "model.onnx: " in command("compile model.onnx -o a.so --passes cse")


def test_inspect_explains_and_binds(command):
    assert "values, axis 0" in command("inspect top_k.onnx --json")["explanation"]
    report = command("inspect top_k.onnx --shape x=9 --constant k=4 --json")
    assert [(value["name"], value["shape"]) for value in report["inputs"]] == [("x", [9])]
    assert [value["shape"] for value in report["outputs"]] == [[4], [4]]
    command("verify top_k.onnx --shape x=9 --constant k=4")


def test_emit(command):
    assert "dyn.matmul" in command("inspect model.onnx --emit import")
    assert "llvm.func @dynrt_model_main" in command("inspect model.onnx --emit llvm-dialect")
    assert "define void @dynrt_model_main" in command("inspect model.onnx --emit llvm")
    names = [step["name"] for step in command("inspect model.onnx --emit passes --json")["passes"]]
    outlined = command("inspect model.onnx --emit dyn-outline-kernels")
    assert "dynrt.launch" in outlined
    assert "vector<" not in outlined
    number = names.index("dyn-outline-kernels") + 1
    assert command(f"inspect model.onnx --emit {number}") == outlined


def test_picture_marks_dynamic_edges(command):
    command("inspect top_k.onnx --graph graph.dot")
    edges = [line for line in Path("graph.dot").read_text().splitlines() if "->" in line]
    assert any("dashed" in edge for edge in edges)
    assert all(("dashed" in edge) == ("?" in edge) for edge in edges)
    assert any("1xi64" in edge for edge in edges)


def test_names_stay_text(command):
    model = parse_onnx("g (float[n] x) => (float[n] y) { y = Exp(x) }")
    model.graph.node[0].name = model.graph.node[0].output[0] = model.graph.output[0].name = ODD_NAME
    save(model, Path(), "odd.onnx")
    for line in "inspect odd.onnx", "run odd.onnx x=[0] -o odd.npz", "verify odd.onnx --sizes 2":
        assert r'"a"\x1b[2J\n' in command(line)
    assert zipfile.ZipFile("odd.npz").namelist()[0].startswith("%2E%2E%2F")
    assert list(command("run odd.onnx x=[0] --json")["outputs"]) == [ODD_NAME]
    command("inspect odd.onnx --graph odd.svg")
    assert console.printable(ODD_NAME) in ElementTree.parse("odd.svg").getroot().itertext()
    assert "\x1b" not in command("bench odd.onnx --seconds 0 --profile --trace trace.json")
    (event,) = json.loads(Path("trace.json").read_text())["traceEvents"]
    assert event["name"] == f"Exp '{ODD_NAME}'"


def test_verify_makes_up_inputs_of_several_sizes(command):
    report = command("verify top_k.onnx --json")
    assert report["same"]
    assert [trial["inputs"] for trial in report["trials"]][:2] == ["x=[1], k=1", "x=[7], k=3"]
    printed = command("verify model.onnx inputs.npz")
    assert "largest error" in printed
    assert "Same as onnxruntime on 1 of 1 input sets" in printed


def test_verify_against_a_rewrite(command):
    right = dense()
    right.graph.node[2].CopyFrom(onnx.helper.make_node("Sum", ["a", "a"], ["renamed"]))
    right.graph.output[0].name = "renamed"
    save(right, Path(), "right.onnx")
    command("verify model.onnx --against right.onnx")
    save(dense("LeakyRelu"), Path(), "wrong.onnx")
    report = command("verify model.onnx --against wrong.onnx --json", 1)
    assert report["cause"] == {"node": "Relu 'activate'", "value": "a"}
    assert report["trials"][0]["outputs"]["y"]["largest_error"] > 0.01


def test_verify_blames_a_wrong_pass(command):
    options = f"--pass-plugin {PLUGIN} --passes cse,wrong-rewrite,canonicalize --sizes 2"
    printed = " ".join(command(f"verify model.onnx {options}", 1).split())
    assert "First node that differs: Add 'double'" in printed
    assert "First pass that brings it in: 2 wrong-rewrite" in printed


def test_blame_finds_a_fault_that_needs_fusion():
    def reference(model):
        return open_onnxruntime(model, 1, {}, optimise=False)

    def wrong_when_fused(model):
        """Goes wrong where the activation's input is not an output."""
        outputs = {output.name for output in onnx.load_from_string(model).graph.output}
        run = reference(model)
        return lambda inputs: {k: v + ("p" not in outputs) for k, v in run(inputs).items()}

    graph = Graph(Path("model.onnx"))
    blame = Blame(graph, wrong_when_fused, reference, {"x": random(2, 8)}, Tolerance(1e-3, 1e-4))
    assert blame.find_value() == "a"


@pytest.mark.parametrize(
    ("got", "want", "is_same"),
    [
        ([np.nan, np.inf, 1.0005], [np.nan, np.inf, 1], True),
        ([np.nan], [1.0], False),
        ([1.0], [np.nan], False),
        ([1e300], [np.inf], False),
        ([2**62], [2**62 + 1], False),
        ([1.0], [[1.0]], False),
        ([1], [1.0], False),
        ([], [], True),
    ],
)
def test_what_counts_as_the_same(got, want, is_same):
    assert (not compare(np.array(got), np.array(want), Tolerance(1e-3, 0)).problem) == is_same


def test_bench(command):
    report = command("bench model.onnx --seconds 0 --profile --against onnxruntime --json")
    assert [timing["engine"] for timing in report["timings"]] == ["dyntensor", "onnxruntime"]
    (kernel,) = (kernel for kernel in report["kernels"] if "MatMul 'project'" in kernel["nodes"])
    assert kernel["gflops"] * kernel["ms"] * 1e6 == pytest.approx(2 * 3 * 8 * 64, rel=0.3)
    assert dyntensor.compile("model.onnx").profile({"x": random(1, 8)}) == []
