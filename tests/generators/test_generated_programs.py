"""A quick slice of the generated programs. docs/fuzzing.md says how to run more."""

import pytest
from generators import indexed_programs
from generators.runner import check
from harness import heddle


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("generator", ["tile", "indexed", "linalg", "graph", "shape"])
def test_a_generated_program_agrees_with_numpy(device, generator, seed):
    check(generator, seed, device)


def test_vectors_of_one_fp8_compile_for_rdna():
    check("linalg", 86)


def test_a_producer_that_reads_its_output_stays_out_of_a_reduction():
    check("linalg", 113)


def test_a_narrow_atomic_that_changes_nothing_compiles_for_amd():
    check("indexed", 48)


@pytest.mark.parametrize("seed", range(20))
def test_what_is_printed_of_a_program_reads_back(seed):
    printed = heddle("opt", "-", stdin=indexed_programs.generate(seed, large=False).text).stdout
    assert heddle("opt", "-", stdin=printed).stdout == printed
