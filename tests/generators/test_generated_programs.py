"""A quick slice of the generated programs. docs/fuzzing.md says how to run more."""

import pytest
from generators.runner import check


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("generator", ["tile", "indexed", "linalg"])
def test_a_generated_program_agrees_with_numpy(device, generator, seed):
    check(generator, seed, device)


def test_vectors_of_one_fp8_compile_for_rdna():
    check("linalg", 86)


def test_a_narrow_atomic_that_changes_nothing_compiles_for_amd():
    check("indexed", 48)
