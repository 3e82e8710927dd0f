"""NVIDIA's layouts on random data. On a GPU, these confirm the catalogue against the hardware."""

import re

import numpy as np
import pytest
from catalogue import explain, intrinsics
from harness import heddle
from one_instruction import Case, Product, in_lanes, kernels, to_bytes, width, wrong_results

MMA_SYNC = intrinsics("mma.sync")
WGMMA = intrinsics("wgmma")
TARGETS = intrinsics("NV_WMMA")[0]["targets"]


def run(cases, device):
    return wrong_results(cases, "--device", device)


def runnable(entries, device):
    """Skips the test if the device has none of them."""
    listed = heddle("list", "devices").stdout
    target = "sm_90a" if device == "cpu" else re.search(r"cuda.*?(sm_\w+)", listed).group(1)
    return [e["name"] for e in entries if target in e["targets"]] or pytest.skip(f"not on {target}")


def by_ptx(name):
    product = Product(name)
    types = ", ".join(product.vector(operand) for operand in "ABC")
    return product.case(f'%d = ptx.mma "{name}" %a, %b, %c : {types}')


def by_nvgpu(name):
    product = Product(name)
    entry, body, shaped = product.entry, "", {}
    for operand in "ABC":
        length, element = re.match(r"vector<(\d+)x(\w+)>", product.vector(operand)).groups()
        run_length = 2 if operand == "C" else max(32 // width(element), 1)
        shaped[operand] = f"vector<{int(length) // run_length}x{run_length}x{element}>"
        body += f"%{operand} = vector.shape_cast %{operand.lower()} : {product.vector(operand)} to {shaped[operand]}\n"
    tf32 = ", tf32Enabled" if product.types["A"] == "tf32" else ""
    return product.case(f"""{body}
      %D = nvgpu.mma.sync(%A, %B, %C) {{mmaShape = [{entry["m"]}, 8, {entry["k"]}]{tf32}}}
          : ({", ".join(shaped.values())}) -> {shaped["C"]}
      %d = vector.shape_cast %D : {shaped["C"]} to {product.vector("C")}""")


def unpack(value, count, element):
    """`%d`, as a vector of the fields of a struct."""
    struct = f"!llvm.struct<({', '.join([element] * count)})>"
    fields = [f"%d{i} = llvm.extractvalue {value}[{i}] : {struct}" for i in range(count)]
    names = ", ".join(f"%d{i}" for i in range(count))
    return "\n".join(fields), f"vector.from_elements {names} : vector<{count}x{element}>"


def words_of(name, vector, count):
    """The 32-bit registers of a fragment, as %NAME0 and so on."""
    words = f"vector<{count}xi32>"
    lines = [f"%{name}_words = vector.bitcast %{name} : {vector} to {words}"]
    lines += [
        f"%{name}{i} = vector.extract %{name}_words[{i}] : i32 from {words}" for i in range(count)
    ]
    return "\n".join(lines), ", ".join(f"%{name}{i}" for i in range(count))


def test_mma_sync(device):
    assert run([by_ptx(name) for name in runnable(MMA_SYNC, device)], device) == []


def test_nvgpu_mma_sync(device):
    names = [name for name in runnable(MMA_SYNC, device) if not re.search("U[48]|F8", name)]
    assert run([by_nvgpu(name) for name in names], device) == []


def test_nvvm_mma_sync_wraps_or_saturates(device):
    product = Product(runnable([explain("NV_MMA_SYNC_I32_8x8x16_U8_I8")], device)[0])
    product.matrices["C"][:] = 2**31 - 9
    registers = [words_of(name, product.vector(name.upper()), 1 + (name == "c")) for name in "abc"]
    fields, vector = unpack("%sum", 2, "i32")
    wrapped, saturated = (
        product.case(
            f"""{chr(10).join(lines for lines, _ in registers)}
            %sum = nvvm.mma.sync A[%a0] B[%b0] C[%c0, %c1] {{shape = #nvvm.shape<m = 8, n = 8, k = 16>,
                layoutA = #nvvm.mma_layout<row>, layoutB = #nvvm.mma_layout<col>,
                multiplicandAPtxType = #nvvm.mma_type<u8>, multiplicandBPtxType = #nvvm.mma_type<s8>,
                intOverflowBehavior = #nvvm.mma_int_overflow<{mode}>}}
                : (i32, i32, i32) -> !llvm.struct<(i32, i32)>
            {fields}
            %d = {vector}""",
            f"_{mode}",
        )
        for mode in ("wrapped", "satfinite")
    )
    saturated.expected = np.minimum(saturated.expected, 2**31 - 1)
    wrapped.expected = (wrapped.expected + 2**31) % 2**32 - 2**31
    assert run([wrapped, saturated], device) == []


def test_tf32_ignores_the_low_bits(device):
    case = by_ptx(runnable([explain("NV_MMA_SYNC_F32_16x8x8_TF32")], device)[0])
    case.inputs["a"][1].view(np.uint32)[:] |= 0x1FFF
    assert run([case], device) == []


def shared_memory(name, size):
    """Declares it, and points %shared at it."""
    declaration = f"llvm.mlir.global internal @{name}_shared() {{addr_space = 3 : i32, alignment = 128 : i64}} : !llvm.array<{size} x i8>"
    return (
        declaration,
        f"""%shared = llvm.mlir.addressof @{name}_shared : !llvm.ptr<3>
      %id = arith.index_cast %thread : index to i32""",
    )


def slot(name, vector):
    return (
        f"%{name} = llvm.getelementptr %shared[%id] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, {vector}"
    )


def matrix_move(name):
    """Lane i owns row i of shared memory, and gives its address."""
    entry = explain(name)
    count, row, fragment = entry["m"] // 8, "vector<8xi16>", entry["operands"]["D"]["vector_type"]
    rows = np.random.default_rng(count).integers(-(2**15), 2**15, (32, 8))
    in_registers = in_lanes(rows, entry["lanes"]["D"])
    declaration, start = shared_memory(name, 512)
    attributes = f"""layout = #nvvm.mma_layout<{"col" if "TRANS" in name else "row"}>,
        shape = #nvvm.ld_st_matrix_shape<m = 8, n = 8>, eltType = #nvvm.ld_st_matrix_elt_type<b16>"""
    body = (
        f"{start}\n{slot('mine', row)}\nllvm.store %row, %mine : {row}, !llvm.ptr<3>\ngpu.barrier\n"
    )
    if entry["family"] == "ldmatrix":
        fields, vector = unpack("%loaded", count, "i32")
        result = f"!llvm.struct<({', '.join(['i32'] * count)})>"
        if count == 1:
            fields, vector, result = "", "vector.from_elements %loaded : vector<1xi32>", "i32"
        body += f"""%loaded = nvvm.ldmatrix %mine {{num = {count} : i32, {attributes}}} : (!llvm.ptr<3>) -> {result}
          {fields}
          %all = {vector}
          %d = vector.bitcast %all : vector<{count}xi32> to {fragment}"""
        inputs = {"row": (row, to_bytes(rows, "i16"))}
        return Case(name, inputs, body, fragment, in_registers, 0, declaration)
    lines, registers = words_of("x", fragment, count)
    body += f"""{lines}
      nvvm.stmatrix %mine, {registers} {{{attributes}}} : !llvm.ptr<3>{", i32" * count}
      gpu.barrier
      %d = llvm.load %mine : !llvm.ptr<3> -> {row}"""
    rows[entry["m"] :] = 0
    inputs = {
        "row": (row, to_bytes(0 * rows, "i16")),
        "x": (fragment, to_bytes(in_registers, "i16")),
    }
    return Case(name, inputs, body, row, rows, 0, declaration)


@pytest.mark.parametrize("family", ["ldmatrix", "stmatrix"])
def test_matrix_moves(family, device):
    assert run([matrix_move(name) for name in runnable(intrinsics(family), device)], device) == []


def form_of(entry):
    return entry["mnemonic"].split(".", 5)[-1]


def wgmma(name, issue):
    """A and then B lie in shared memory, K-major and unswizzled, in blocks of 8 rows of 16 bytes."""
    product = Product(name)
    types = product.types
    both = np.vstack(
        [to_bytes(product.matrices["A"], types["A"]), to_bytes(product.matrices["B"].T, types["B"])]
    )
    image = np.zeros((512, 32), np.uint8)
    image[: len(both)] = both
    image = image.reshape(-1, 8, 2, 16).swapaxes(1, 2).reshape(128, 128)
    declaration, start = shared_memory(name, image.size)

    strides = 256 // 16 << 32 | 128 // 16 << 16
    case = product.case(f"""{start}
      {slot("mine", "vector<32xi32>")}
      llvm.store %image, %mine {{alignment = 16}} : vector<32xi32>, !llvm.ptr<3>
      nvvm.fence.proxy {{kind = #nvvm.proxy_kind<async.shared>, space = #nvvm.shared_space<cta>}}
      gpu.barrier
      %address = llvm.ptrtoint %shared : !llvm.ptr<3> to i64
      %four = arith.constant 4 : i64
      %field = arith.constant 16383 : i64
      %units = arith.shrui %address, %four : i64
      %start = arith.andi %units, %field : i64
      %of_a = arith.constant {strides} : i64
      %of_b = arith.constant {strides + 64 * 32 // 16} : i64
      %at_a = arith.addi %start, %of_a : i64
      %at_b = arith.addi %start, %of_b : i64
      {issue(product)}""")
    case.inputs["image"] = "vector<32xi32>", image
    case.declarations = declaration
    return case


WAIT = "nvvm.wgmma.commit.group.sync.aligned\nnvvm.wgmma.wait.group.sync.aligned 0"


def from_registers(product):
    a, c = product.vector("A"), product.vector("C")
    return f"""%rows = ptx.pin %a : {a}
      %before = ptx.pin %c : {c}
      nvvm.wgmma.fence.aligned
      %sum = ptx.wgmma "{product.entry["name"]}" %rows, %at_b, %before : {a} -> {c}
      {WAIT}
      %d = ptx.pin %sum : {c}"""


def from_shared_memory(product):
    entry, element = product.entry, product.types["C"]
    count, sums = entry["operands"]["C"]["vector_length"], product.vector("C")
    struct = f"!llvm.struct<({', '.join([element] * count)})>"
    body = f"%s0 = llvm.mlir.undef : {struct}\n"
    for i in range(count):
        body += f"""%e{i} = vector.extract %c[{i}] : {element} from {sums}
          %s{i + 1} = llvm.insertvalue %e{i}, %s{i}[{i}] : {struct}\n"""
    d, a, b = entry["mnemonic"].split(".")[-3:]
    one = "#nvvm.wgmma_scale_in<one>"
    fields, vector = unpack("%sum", count, element)
    return f"""{body}
      nvvm.wgmma.fence.aligned
      %sum = nvvm.wgmma.mma_async %at_a, %at_b, %s{count}, <m = 64, n = {entry["n"]}, k = {entry["k"]}>,
          D[<{d}>, #nvvm.wgmma_scale_out<one>], A[<{a}>, {one}, <row>], B[<{b}>, {one}, <col>]
          : {struct} -> {struct}
      {WAIT}
      {fields}
      %d = {vector}"""


def test_wgmma_from_shared_memory(device):
    # MLIR's op has no f16 sums.
    entries = [e for e in WGMMA if not e["name"].startswith("NV_WGMMA_F16")]
    entries = [e for e in entries if e["n"] == 24 or (e["n"] == 176 and e["name"].endswith("BF16"))]
    cases = [wgmma(name, from_shared_memory) for name in runnable(entries, device)]
    assert run(cases, device) == []


def test_wgmma_from_registers_in_every_type(device):
    names = runnable([entry for entry in WGMMA if entry["n"] == 16], device)
    assert run([wgmma(name, from_registers) for name in names], device) == []


@pytest.mark.parametrize(
    "device", [pytest.param("cpu", marks=pytest.mark.exhaustive), "cuda"], indirect=True
)
@pytest.mark.parametrize("form", sorted({form_of(entry) for entry in WGMMA}))
def test_every_wgmma_is_right_and_compiles_to_itself(form, device):
    entries = [entry for entry in WGMMA if form_of(entry) == form]
    cases = [wgmma(name, from_registers) for name in runnable(entries, device)]
    assert run(cases, device) == []
    if device == "cpu":
        done = heddle("compile", "-", "--emit", "ptx", "--target", "sm_90a", stdin=kernels(cases))
        assert re.findall(r"wgmma\.mma_async\S+", done.stdout) == [e["mnemonic"] for e in entries]


@pytest.mark.parametrize("target", TARGETS)
def test_each_move_and_a_wgmma_compiles_to_itself_or_is_refused(target):
    moves = intrinsics("ldmatrix", "stmatrix")
    cases = {entry["name"]: matrix_move(entry["name"]) for entry in moves}
    cases[WGMMA[0]["name"]] = wgmma(WGMMA[0]["name"], from_registers)
    check_compilation([*moves, WGMMA[0]], cases, target, r"(?:ldmatrix|stmatrix|wgmma\.mma)\S+")


@pytest.mark.parametrize("target", TARGETS)
def test_each_mma_sync_compiles_to_itself_or_is_refused(target):
    cases = {entry["name"]: by_ptx(entry["name"]) for entry in MMA_SYNC}
    check_compilation(MMA_SYNC, cases, target, r"\bmma\.sync\S+")


def check_compilation(entries, cases, target, pattern):
    present = [entry for entry in entries if target in entry["targets"]]
    source = kernels([cases[entry["name"]] for entry in present])
    ptx = heddle("compile", "-", "--emit", "ptx", "--target", target, stdin=source).stdout
    assert re.findall(pattern, ptx) == [entry["mnemonic"] for entry in present]

    if missing := [entry["name"] for entry in entries if entry not in present]:
        source = kernels([cases[name] for name in missing])
        done = heddle("compile", "-", "--emit", "ptx", "--target", target, stdin=source, status=1)
        assert re.findall(r"does not have (\w+), .*\[intrinsic-target\]", done.stderr) == missing
