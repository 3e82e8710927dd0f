"""Short forms of `./dev fuzz faults` and `./dev fuzz scheduling`."""

import resource

import pytest
from editing import SERVER
from fuzz import faults, scheduling
from harness import heddle


def test_a_session_outlives_workers_that_are_killed_at_random():
    faults.kill_workers(6)


@pytest.mark.parametrize("kind", [kind for kind in faults.SAVES if kind != "tune"])
def test_a_save_on_a_full_disk_leaves_the_old_files(kind, tmp_path):
    faults.fail_to_save(kind, tmp_path, faults.limit_file_size)


def test_a_cache_that_cannot_be_written_is_no_error():
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (16, 16))

    program = 'func.func @main() {\n  vector.print str "ran"\n  return\n}'
    assert heddle("run", "-", "--device", "cpu", stdin=program, preexec_fn=limit).stdout == "ran"


def test_eight_processes_share_a_cache(tmp_path):
    faults.share_cache(tmp_path, runs=8, programs=3)


def test_every_request_of_a_random_session_gets_one_answer():
    scheduling.play(SERVER[0], seed=1, steps=100)
