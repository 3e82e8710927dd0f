import os
import signal
from concurrent.futures import Future

import heddle
import pytest

SLOW = """#iree_codegen.compilation_info<
  lowering_config = #iree_gpu.lowering_config<{thread = [1, 1, 0], workgroup = [2, 32, 0]}>,
  translation_info = #iree_codegen.translation_info<pipeline = LLVMGPUTileAndFuse workgroup_size = [64, 1, 1]>>"""
MATMUL = f"""// Kept as it is.
func.func @f(%a: memref<64x64xf16>, %c: memref<64x64xf32>) {{
  linalg.matmul {{compilation_info = {SLOW}}} ins(%a, %a : memref<64x64xf16>, memref<64x64xf16>) outs(%c : memref<64x64xf32>)
  return
}}
"""


def tune(**options):
    return heddle.tune(MATMUL, device="cpu", target="gfx942", budget=3600, max_trials=2, **options)


def assert_tuned(tuning, statuses):
    [op] = tuning.ops
    assert [trial.status for trial in op.trials] == statuses
    assert op.winner == op.trials[0].candidate != ""
    assert tuning.estimated and tuning.text == MATMUL.replace(SLOW, op.winner)


class Scripted:
    """Runs each trial at once, unless `failure_of` its candidate is an exception."""

    def __init__(self, failure_of):
        self.failure_of, self.sent = failure_of, []

    def submit(self, function, problem, op, candidate, attempt):
        self.sent.append(candidate)
        future = Future()
        if failure := self.failure_of(list(dict.fromkeys(self.sent)).index(candidate)):
            future.set_exception(failure)
        else:
            future.set_result(function(problem, op, candidate, attempt))
        return future


def test_on_this_machine():
    assert_tuned(tune(), ["ok"] * 3)


def test_a_trial_that_keeps_killing_its_worker_is_given_up():
    executor = Scripted(lambda number: number == 2 and OSError("lost"))
    assert_tuned(tune(executor=executor), ["ok", "ok", "failed"])
    assert len(executor.sent) == 2 + 3


def test_an_executor_that_can_run_nothing_is_an_error():
    with pytest.raises(ImportError):
        tune(executor=Scripted(lambda number: ImportError("heddle")))


def test_on_a_dask_cluster_whose_worker_is_killed(tmp_path):
    distributed = pytest.importorskip("distributed")
    marker = tmp_path / "killed"

    def dying_once(function, problem, op, candidate, attempt):
        trial = function(problem, op, candidate, attempt)
        if candidate and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return trial

    class Executor:
        def submit(self, *arguments):
            return client.get_executor().submit(dying_once, *arguments)

    local = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
        "local_directory": tmp_path,
    }
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster,
        distributed.Client(cluster, timeout=300) as client,
    ):
        assert_tuned(tune(executor=Executor()), ["ok"] * 3)
    assert marker.exists()
