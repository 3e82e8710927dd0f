"""NVIDIA's wmma. Its layouts are opaque, so whole matrices go in and out through memory."""

import itertools
import re

import numpy as np
import pytest
from calling import call, whole_numbers
from catalogue import intrinsics
from devices.test_programs import in_kernel
from harness import heddle
from one_instruction import Case, kernels, random_matrix, to_bytes, width, wrong_results

ENTRIES = intrinsics("NV_WMMA")
SHARED = "#gpu.address_space<workgroup>"
PTX_TYPES = {"i8": "s8", "ui8": "u8", "i32": "s32"}


def stored_as(type_name):
    return {"tf32": "f32", "ui8": "i8"}.get(type_name, type_name)


def through_shared_memory(name, shape, inputs, sums, column_major, multiply):
    """`multiply` gets the memref types of %A, %B and %C, and leaves the result in %C."""
    m, n, k = shape
    random = np.random.default_rng(shape)
    types = {"A": inputs, "B": inputs, "C": sums}
    a, b, c = (
        random_matrix(random, types[operand], size)
        for operand, size in zip("ABC", [(m, k), (k, n), (m, n)], strict=True)
    )

    def dealt(matrix, operand):
        return (matrix.T if operand in column_major else matrix).reshape(32, -1)

    given, memrefs, body = {}, {}, ""
    for operand, matrix in zip("ABC", (a, b, c), strict=True):
        element, count = stored_as(types[operand]), matrix.size // 32
        vector = f"vector<{count}x{element}>"
        given[operand.lower()] = vector, to_bytes(dealt(matrix, operand), types[operand])
        memrefs[operand] = f"memref<32x{count}x{element}, {SHARED}>"
        body += f"""%{operand} = memref.alloc() : {memrefs[operand]}
          vector.store %{operand.lower()}, %{operand}[%thread, %first] : {memrefs[operand]}, {vector}\n"""
    body += f"""gpu.barrier
      {multiply(memrefs)}
      gpu.barrier
      %d = vector.load %C[%thread, %first] : {memrefs["C"]}, {vector}"""
    precision = {"i32": 0, "f64": 1e-14, "f32": 1e-5, "f16": 4e-3}[sums]
    tolerance = precision * dealt(abs(a) @ abs(b) + abs(c), "C")
    return Case(name, given, body, vector, dealt(a @ b + c, "C"), tolerance)


def by_gpu_dialect(entry, column_major=""):
    sums = entry["name"].split("_")[2].lower()
    types = {x: f'!gpu.mma_matrix<16x16x{sums if x == "C" else "f16"}, "{x}Op">' for x in "ABC"}

    def multiply(memrefs):
        def place(x):
            transpose = ", transpose" * (x in column_major)
            return f"%{x}[%first, %first] {{leadDimension = 16 : index{transpose}}}"

        loads = [
            f"%m{x} = gpu.subgroup_mma_load_matrix {place(x)} : {memrefs[x]} -> {types[x]}"
            for x in "ABC"
        ]
        return f"""{chr(10).join(loads)}
          %sum = gpu.subgroup_mma_compute %mA, %mB, %mC : {types["A"]}, {types["B"]} -> {types["C"]}
          gpu.subgroup_mma_store_matrix %sum, {place("C")} : {types["C"]}, {memrefs["C"]}"""

    name = entry["name"] + column_major
    return through_shared_memory(name, (16, 16, 16), "f16", sums, column_major, multiply)


def by_nvvm(shape, inputs, sums, column_major, skew=0):
    m, n, k = shape
    sizes = {"A": (m, k), "B": (k, n), "C": (m, n)}
    common = f"m = {m} : i32, n = {n} : i32, k = {k} : i32"

    def layout(x):
        return f"#nvvm.mma_layout<{'col' if x in column_major else 'row'}>"

    def ptx_type(name):
        return f"#nvvm.mma_type<{PTX_TYPES.get(name, name)}>"

    def fields(x):
        name = sums if x == "C" else inputs
        count = np.prod(sizes[x]) * width(name) // 32 // max(width(name), 32)
        word = {"f16": "vector<2xf16>", "f32": "f32", "f64": "f64"}.get(name, "i32")
        return [word] * (8 if name == "f16" and x != "C" else count)

    def struct(x):
        return fields(x)[0] if fields(x) == ["f64"] else f"!llvm.struct<({', '.join(fields(x))})>"

    def unpack(value, x):
        if struct(x) == "f64":
            return "", [value]
        names = [f"{value}{i}" for i in range(len(fields(x)))]
        lines = [f"{y} = llvm.extractvalue {value}[{i}] : {struct(x)}" for i, y in enumerate(names)]
        return "\n".join(lines), names

    def multiply(memrefs):
        text, registers = "", []
        for x in "ABC":
            lines, names = unpack(f"%m{x}", x)
            registers += names
            text += f"""%{x}_at = memref.extract_aligned_pointer_as_index %{x} : {memrefs[x]} -> index
              %{x}_word = arith.index_cast %{x}_at : index to i64
              %{x}_start = llvm.inttoptr %{x}_word : i64 to !llvm.ptr<3>
              %{x}_pitch = arith.constant {sizes[x][x not in column_major] + skew} : i32
              %m{x} = nvvm.wmma.load %{x}_start, %{x}_pitch {{{common}, layout = {layout(x)},
                  eltype = {ptx_type(sums if x == "C" else inputs)}, frag = #nvvm.mma_frag<{x.lower()}>}}
                  : (!llvm.ptr<3>) -> {struct(x)}
              {lines}\n"""
        lines, names = unpack("%sum", "C")
        return f"""{text}
          %sum = nvvm.wmma.mma {", ".join(registers)} {{{common}, layoutA = {layout("A")},
              layoutB = {layout("B")}, eltypeA = {ptx_type(inputs)}, eltypeB = {ptx_type(sums)}}}
              : ({", ".join(fields("A") + fields("B") + fields("C"))}) -> {struct("C")}
          {lines}
          nvvm.wmma.store %C_start, %C_pitch, {", ".join(names)}
              {{{common}, layout = {layout("C")}, eltype = {ptx_type(sums)}}}
              : !llvm.ptr<3>, {", ".join(fields("C"))}"""

    name = f"m{m}n{n}k{k}_{inputs}_{sums}_{column_major}"
    return through_shared_memory(name, shape, inputs, sums, column_major, multiply)


def instructions(source, target="sm_80"):
    ptx = heddle("compile", "-", "--emit", "ptx", "--target", target, stdin=source).stdout
    return re.findall(r"\b(?:wmma\.)?mma\.sync\S+", ptx)


def test_both_intrinsics_are_right(device):
    cases = [by_gpu_dialect(entry, order) for entry in ENTRIES for order in ("", "A", "BC")]
    assert wrong_results(cases, "--device", device) == []


def test_the_sanitizer_finds_nothing():
    assert wrong_results([by_gpu_dialect(ENTRIES[0], "C")], "--sanitize") == []


@pytest.mark.parametrize("target", ENTRIES[0]["targets"])
def test_each_compiles_to_itself(target):
    source = kernels([by_gpu_dialect(entry) for entry in ENTRIES])
    assert instructions(source, target) == [entry["mnemonic"] for entry in ENTRIES]


def test_every_form_of_the_nvvm_ops(device):
    shapes = [(16, 16, 16), (32, 8, 16), (8, 32, 16)]
    types = [("f16", "f16"), ("f16", "f32"), ("i8", "i32"), ("ui8", "i32")]
    forms = [(shape, *pair) for shape in shapes for pair in types]
    forms += [((16, 16, 8), "tf32", "f32"), ((8, 8, 4), "f64", "f64")]
    orders = itertools.cycle(["", "B", "AC"])
    # Eight bytes are too short a row.
    fixed = {(32, 8, 16): "B", (8, 32, 16): "C"}
    cases = [
        by_nvvm(*form, (form[1].endswith("i8") and fixed.get(form[0])) or next(orders))
        for form in forms
    ]
    assert len(instructions(kernels(cases))) == len(forms)
    assert wrong_results(cases, "--device", device) == []


def test_a_stride_that_a_gpu_would_fault_on():
    with pytest.raises(AssertionError, match=r"no multiple of 16 bytes \[misaligned\]"):
        wrong_results([by_nvvm((16, 16, 16), "f16", "f32", "", skew=-1)], "--device", "cpu")


@pytest.mark.parametrize("shift", [32, 16, 2])
def test_an_argument_may_start_anywhere(shift, device):
    memory, place = "memref<16x16xf16>", "%m[%zero, %zero] {leadDimension = 16 : index}"
    a, b, c = (f'!gpu.mma_matrix<16x16xf16, "{x}Op">' for x in "ABC")
    body = f"""%zero = arith.constant 0 : index
        %a = gpu.subgroup_mma_load_matrix {place} : {memory} -> {a}
        %b = gpu.subgroup_mma_load_matrix {place} : {memory} -> {b}
        %c = gpu.subgroup_mma_load_matrix {place} : {memory} -> {c}
        %d = gpu.subgroup_mma_compute %a, %b, %c : {a}, {b} -> {c}
        gpu.subgroup_mma_store_matrix %d, {place} : {c}, {memory}"""
    view = f"""@f(%bytes: memref<1024xi8>) {{
        %shift = arith.constant {shift} : index
        %m = memref.view %bytes[%shift][] : memref<1024xi8> to {memory}"""
    source = in_kernel(body, 32).replace("@main() {", view)
    data = np.zeros(1024, "i1")
    matrix = data[shift : shift + 512].view("f2").reshape(16, 16)
    matrix[...] = whole_numbers((16, 16), "f16")
    expected = matrix @ matrix + matrix
    call(source, data, device=device, sanitize=device == "cpu")
    assert (matrix == expected).all()
    assert {each.split(".")[0] for each in instructions(source)} == {"wmma", "mma"}


def test_amd_refuses_the_nvvm_ops():
    source = kernels([by_nvvm((16, 16, 16), "f16", "f32", "")])
    done = heddle("compile", "-", "--emit", "isa", "--target", "gfx942", stdin=source, status=1)
    assert re.search(r"NV_WMMA_F32_16x16x16_F16.*nearest.*\[intrinsic-target\]", done.stderr)


@pytest.mark.parametrize(("column", "mnemonic"), [(16, "wmma.mma.sync"), (3, "mma.sync")])
def test_a_loop_uses_wmma_only_on_aligned_matrices(column, mnemonic, device):
    a_type, b_type = (f'!gpu.mma_matrix<16x16xf16, "{x}Op">' for x in "AB")
    c_type = '!gpu.mma_matrix<16x16xf32, "COp">'
    source = f"""func.func @f(%first: memref<16x32xf16>, %second: memref<32x48xf16>,
                 %third: memref<16x16xf32>) {{
      %one = arith.constant 1 : index
      %lanes = arith.constant 32 : index
      gpu.launch blocks(%x, %y, %z) in (%gx = %one, %gy = %one, %gz = %one)
                 threads(%i, %j, %k) in (%bx = %lanes, %by = %one, %bz = %one) {{
        %a = memref.assume_alignment %first, 32 : memref<16x32xf16>
        %b = memref.assume_alignment %second, 32 : memref<32x48xf16>
        %c = memref.assume_alignment %third, 32 : memref<16x16xf32>
        %zero = arith.constant 0 : index
        %step = arith.constant 16 : index
        %column = arith.constant {column} : index
        %two = arith.constant 2.0 : f32
        %twos = gpu.subgroup_mma_constant_matrix %two : {c_type}
        %total = scf.for %at = %zero to %lanes step %step iter_args(%sum = %twos) -> {c_type} {{
          %p = gpu.subgroup_mma_load_matrix %a[%zero, %at] {{leadDimension = 32 : index}} : memref<16x32xf16> -> {a_type}
          %q = gpu.subgroup_mma_load_matrix %b[%at, %column] {{leadDimension = 48 : index}} : memref<32x48xf16> -> {b_type}
          %next = gpu.subgroup_mma_compute %p, %q, %sum : {a_type}, {b_type} -> {c_type}
          scf.yield %next : {c_type}
        }}
        %doubled = gpu.subgroup_mma_elementwise mulf %total, %twos : ({c_type}, {c_type}) -> {c_type}
        gpu.subgroup_mma_store_matrix %doubled, %c[%zero, %zero] {{leadDimension = 16 : index}} : {c_type}, memref<16x16xf32>
        gpu.terminator
      }}
      return
    }}"""
    assert {each.split(".aligned")[0] for each in instructions(source)} == {mnemonic}
    a, b = whole_numbers((16, 32), "f16"), whole_numbers((32, 48), "f16")
    c = np.zeros((16, 16), np.float32)
    call(source, a, b, c, device=device)
    assert (c == 2 * (a.astype(np.float32) @ b[:, column : column + 16] + 2)).all()


def test_a_subgroup_transposes_a_matrix_in_place(device):
    matrix, place = '!gpu.mma_matrix<16x16xf32, "COp">', "%m[%bx, %bx] {leadDimension = 16 : index"
    body = f"""%x = gpu.subgroup_mma_load_matrix {place}, transpose}} : memref<16x16xf32> -> {matrix}
        gpu.subgroup_mma_store_matrix %x, {place}}} : {matrix}, memref<16x16xf32>"""
    data = whole_numbers((16, 16), most=99)
    expected = data.T.copy()
    source = in_kernel(body, 32).replace("@main()", "@f(%m: memref<16x16xf32>)")
    call(source, data, device=device, sanitize=device == "cpu")
    assert (data == expected).all()


@pytest.mark.parametrize("allows_tf32", [False, True])
def test_f32_inputs_keep_their_bits_unless_the_product_allows_tf32(allows_tf32, device):
    a, b, c = (f'!gpu.mma_matrix<16x16xf32, "{x}Op">' for x in "ABC")
    place = "[%c0, %c0] {leadDimension = 16 : index}"
    body = f"""%c0 = arith.constant 0 : index
      %zero = arith.constant 0.0 : f32
      %a = gpu.subgroup_mma_load_matrix %x{place} : !m -> {a}
      %b = gpu.subgroup_mma_load_matrix %y{place} : !m -> {b}
      %c = gpu.subgroup_mma_constant_matrix %zero : {c}
      %d = gpu.subgroup_mma_compute %a, %b, %c {"{heddle.tf32}" * allows_tf32} : {a}, {b} -> {c}
      gpu.subgroup_mma_store_matrix %d, %z{place} : {c}, !m"""
    text = "!m = memref<16x16xf32>\n" + in_kernel(body, 32).replace(
        "@main()", "@f(%x: !m, %y: !m, %z: !m)"
    )
    x, y, z = np.random.default_rng(0).random((3, 16, 16), np.float32)
    call(text, x, y, z, device=device)
    error = abs(z / (x.astype(float) @ y) - 1).max()
    assert 1e-5 < error < 2e-3 if allows_tf32 else error < 1e-6
