"""A quick slice of the generated tile programs. docs/fuzzing.md says how to run more."""

import pytest
from generators.runner import check


@pytest.mark.parametrize("seed", range(20))
def test_a_generated_program_agrees_with_numpy(device, seed):
    check("tile", seed, device)
