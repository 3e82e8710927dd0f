"""Programs that use each sparse op, with the arrays that they should print."""

import itertools

import numpy as np
from devices.kernel_runs import constants, memref_of


class SparseProgram:
    def __init__(self):
        self.globals, self.lines, self.expected = [], ["%token = gpu.wait async"], []
        self.names = (f"%v{n}" for n in itertools.count())

    def op(self, name, rest, results=0):
        names = [next(self.names) for _ in range(results + 1)]
        self.lines.append(f"{', '.join(names)} = gpu.{name} async [%token] {rest}")
        return names[0] if results == 1 else names[:-1]

    def upload(self, array):
        host, type_name = next(self.names), memref_of(array)
        data = f'dense<"0x{array.tobytes().hex()}">'
        self.globals.append(f'memref.global "private" @{host[1:]} : {type_name} = {data}')
        self.lines.append(f"{host} = memref.get_global @{host[1:]} : {type_name}")
        buffer = self.op("alloc", f"() : {type_name}", 1)
        self.op("memcpy", f"{buffer}, {host} : {type_name}, {type_name}")
        return buffer, type_name

    def expect(self, buffer, wanted):
        (name, type_name), view = buffer, next(self.names)
        unranked = f"memref<*x{type_name.split('x')[-1]}"
        printer = "printMemref" + unranked[9:-1].upper()
        self.lines += [
            "gpu.wait [%token]",
            f"{view} = memref.cast {name} : {type_name} to {unranked}",
            f"call @{printer}({view}) : ({unranked}) -> ()",
        ]
        declaration = f"func.func private @{printer}({unranked})"
        self.globals += [declaration] * (declaration not in self.globals)
        self.expected.append(wanted)

    def scratch(self, size):
        return self.op("alloc", f"({size}) : memref<?xi8>", 1)

    def dense(self, array):
        buffer = self.upload(array)
        sizes, indices = ", ".join(f"%c{n}" for n in array.shape), ", ".join(["index"] * array.ndim)
        return self.op(
            "create_dn_tensor", f"{buffer[0]}, {sizes} : {indices} into {buffer[1]}", 1
        ), buffer

    def sparse(self, form, sizes, *arrays):
        buffers = [self.upload(array) for array in arrays]
        names, types = (", ".join(part) for part in zip(*buffers, strict=True))
        sizes = ", ".join(f"%c{n}" for n in sizes)
        return self.op(f"create_{form}", f"{sizes}, {names} : {types}", 1), buffers[-1]

    def compressed(self, form, matrix):
        """As CSR, or as CSC."""
        lines = matrix if form == "csr" else matrix.T
        major, minor = np.nonzero(lines)
        starts = np.searchsorted(major, range(len(lines) + 1))
        arrays = starts.astype(np.int32), minor.astype(np.int32), lines[major, minor]
        return self.sparse(form, (*matrix.shape, len(major)), *arrays)

    def product(self, name, operands, sizes=1, element="f32"):
        annotation = f": {', '.join(['index'] * sizes)}" if name == "spmm" else ""
        found = self.op(f"{name}_buffer_size", f"{operands} {annotation} into {element}", sizes)
        buffers = ", ".join(map(self.scratch, [found] if sizes == 1 else found))
        self.op(
            name, f"{operands}, {buffers} : {', '.join(['memref<?xi8>'] * sizes)} into {element}"
        )

    def text(self):
        body = constants("\n".join(self.lines))
        return "\n".join([*self.globals, "func.func @main() {", body, "return", "}"])


def numbers(seed, *shape, density=1.0, dtype=np.float32):
    rng = np.random.default_rng(seed)
    return (rng.integers(1, 6, shape) * (rng.random(shape) < density)).astype(dtype)


def vector_products():
    p, a, x = SparseProgram(), numbers(0, 6, 8, density=0.4), numbers(1, 8)
    rows, columns = (indices.astype(np.int64) for indices in np.nonzero(a))
    sizes, values = (6, 8, len(rows)), a[rows, columns]
    matrices = [
        p.compressed("csr", a),
        p.compressed("csc", a),
        p.sparse("coo", sizes, rows, columns, values),
        p.sparse("coo_aos", sizes, np.stack([rows, columns], 1).ravel(), values),
    ]
    for matrix, _ in matrices:
        (source, _), (target, result) = p.dense(x), p.dense(np.ones(6, np.float32))
        p.product("spmv", f"{matrix}, {source}, {target}")
        p.op("destroy_sp_mat", matrix)
        p.op("destroy_dn_tensor", target)
        p.expect(result, a @ x + 1)
    return p


def matrix_products():
    p, a = SparseProgram(), numbers(2, 6, 8, density=0.4)
    b, c = numbers(3, 6, 4), numbers(4, 8, 4)
    (matrix, values), (left, _), (target, result) = p.compressed("csr", a), p.dense(b), p.dense(c)
    p.product("spmm", f"{matrix}{{TRANSPOSE}}, {left}, {target}")
    p.expect(result, a.T @ b + c)
    right, _ = p.dense(c.T.copy())
    p.product("sddmm", f"{left}, {right}, {matrix}")
    p.expect(values, (b @ c.T + a)[a != 0])

    # Blocks of 2x2 at block rows and columns (0, 1), (2, 0) and (2, 3).
    blocks, starts, columns = numbers(5, 12), np.int32([0, 1, 1, 3]), np.int32([1, 0, 3])
    matrix, values = p.sparse("bsr", (3, 4, 3, 2, 2), starts, columns, blocks)
    p.product("sddmm", f"{left}, {right}, {matrix}")
    tiles = (b @ c.T).reshape(3, 2, 4, 2).swapaxes(1, 2)
    p.expect(values, tiles[[0, 2, 2], columns].ravel() + blocks)
    return p


def sparse_times_sparse():
    p, a, b = SparseProgram(), numbers(6, 5, 7, density=0.3), numbers(7, 7, 6, density=0.3)
    rows, columns = np.nonzero(a @ b)
    arrays = np.zeros(6, np.int32), np.zeros(len(rows), np.int32), np.zeros(len(rows), np.float32)
    result, _ = p.sparse("csr", (5, 6, 0), *arrays)
    state = p.op("spgemm_create_descr", "", 1)
    operands = f"{p.compressed('csr', a)[0]}, {p.compressed('csr', b)[0]}, {result}, {state}"
    for step in "WORK_ESTIMATION", "COMPUTE":
        size = "%c0"
        for _ in range(2):
            rest = f"{{{step}}} {operands}, {size}, {p.scratch(size)} : f32 into memref<?xi8>"
            size = p.op("spgemm_work_estimation_or_compute", rest, 1)
    for size, wanted in zip(p.op("spmat_get_size", result, 3), (5, 6, len(rows)), strict=True):
        p.lines.append(f"{size}_ok = arith.cmpi eq, {size}, %c{wanted} : index")
        p.lines.append(f'cf.assert {size}_ok, "the result\'s size"')
    buffers = [p.upload(array) for array in arrays]
    names, types = (", ".join(part) for part in zip(*buffers, strict=True))
    p.op("set_csr_pointers", f"{result}, {names} : {types}")
    p.op("spgemm_copy", f"{operands} : f32")
    p.op("spgemm_destroy_descr", state)
    wanted = np.searchsorted(rows, range(6)), columns, (a @ b)[rows, columns]
    for buffer, array in zip(buffers, wanted, strict=True):
        p.expect(buffer, array)
    return p


def two_of_four():
    p, rng = SparseProgram(), np.random.default_rng(8)
    a = rng.permuted(np.tile(np.float16([1, 2, 3, -4]), (256, 1)), axis=1).reshape(32, 32)
    b, c = numbers(9, 32, 16, dtype=np.float16), numbers(10, 32, 16, dtype=np.float16)
    buffer, type_name = p.upload(a)
    matrix = p.op("create_2to4_spmat", f"{{PRUNE_AND_CHECK}} %c32, %c32, {buffer} : {type_name}", 1)
    (right, _), (target, result) = p.dense(b), p.dense(c)
    p.product("spmm", f"{matrix}, {right}, {target}", sizes=3, element="f16")
    p.expect(result, (a * (abs(a) > 2)) @ b + c)
    return p


PROGRAMS = [vector_products, matrix_products, sparse_times_sparse, two_of_four]
