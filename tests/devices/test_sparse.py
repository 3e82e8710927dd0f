import numpy as np
import pytest
from devices.kernel_runs import flags_of
from devices.sparse_programs import PROGRAMS, SparseProgram, numbers
from harness import heddle


@pytest.mark.parametrize("platform", ["cpu", "cuda", "vulkan"])
@pytest.mark.parametrize("build", PROGRAMS)
def test_results(platform, build):
    program = build()
    done = heddle("run", "-", *flags_of(platform), stdin=program.text(), status=None)
    if "cuSPARSE" in done.stderr and "is not installed" in done.stderr:
        pytest.skip(done.stderr.splitlines()[0])
    assert done.returncode == 0, done.stderr
    for text, wanted in zip(done.stdout.split("Unranked")[1:], program.expected, strict=True):
        printed = text.split("data =")[1].translate(str.maketrans("[],", "   ")).split()
        np.testing.assert_array_equal(np.array(printed, float), wanted.ravel())


def failure(matrix_sizes, columns, vector_length, destroy=False):
    p = SparseProgram()
    matrix, _ = p.sparse("csr", matrix_sizes, np.int32([0, 1, 2]), np.int32(columns), numbers(0, 2))
    if destroy:
        p.op("destroy_sp_mat", matrix)
    p.product(
        "spmv", f"{matrix}, {p.dense(numbers(1, vector_length))[0]}, {p.dense(numbers(2, 2))[0]}"
    )
    return heddle("run", "-", "--device", "cpu", stdin=p.text(), status=1).stderr


def test_mistakes_are_errors():
    assert "2x3 times 4x1 does not give 2x1 [argument]" in failure((2, 3, 2), [0, 1], 4)
    assert "the values need 5 elements" in failure((2, 3, 5), [0, 1], 3)
    assert "has an entry at [1, 7] [out-of-bounds]" in failure((2, 3, 2), [0, 7], 3)
    assert "[use-after-free]" in failure((2, 3, 2), [0, 1], 3, destroy=True)
