"""What a call on the caller's GPU memory asks of the driver. A stand-in records it."""

import gc
import os
from pathlib import Path

import heddle
import numpy as np
import pytest
from capi.stand_in import (
    STREAM,
    OnCard,
    capture,
    new_calls,
    new_names,
    torch_on_card,
    with_stand_in,
)
from harness import EXAMPLES

KERNELS = Path(__file__).with_name("temporaries.mlir")
LAUNCH, ALLOCATE, FREE = (
    f"{name} stream={STREAM}" for name in ("cuLaunchKernel", "cuMemAllocAsync", "cuMemFreeAsync")
)
COUNTER = """
gpu.module @m {
  memref.global "private" @count : memref<1xf32> = dense<1.0>
  gpu.func @take(%x: memref<?xf32>) kernel {
    %c0 = arith.constant 0 : index
    %count = memref.get_global @count : memref<1xf32>
    %value = memref.load %count[%c0] : memref<1xf32>
    memref.store %value, %x[%c0] : memref<?xf32>
    gpu.return
  }
}"""


def vector(card=0):
    return OnCard(np.arange(8, dtype=np.float32), card)


@with_stand_in
def test_only_the_caller_opens_a_context_and_only_on_its_tensors_card():
    heddle.load(KERNELS).quadruple(vector(1), vector(1), stream=STREAM)
    heddle.compile(COUNTER).take[1, 1](vector(1), stream=STREAM)
    calls = new_calls()
    assert {(process, card) for process, card, _ in calls} == {(os.getpid(), 1)}
    assert [call for _, _, call in calls].count(LAUNCH) == 3


@with_stand_in
def test_a_card_that_another_process_holds_is_named():
    module = heddle.load(KERNELS)
    module.double[1, 8](vector(), vector(), stream=STREAM)
    with pytest.raises(heddle.Error, match="cannot open cuda:0"):
        module.double[1, 8](vector().values, vector().values)


@with_stand_in
def test_temporaries_are_in_the_streams_order():
    leave = heddle.load(KERNELS).leave
    leave(vector(), stream=STREAM)
    new_calls()
    leave(vector(), stream=STREAM)
    assert new_names() == [ALLOCATE, LAUNCH, ALLOCATE, LAUNCH, FREE, FREE]


@with_stand_in
def test_a_capture_takes_temporaries_tokens_and_a_first_call():
    quadruple = heddle.load(KERNELS).quadruple
    with capture():
        quadruple(vector(), vector(), stream=STREAM)
    work = [name for name in new_names() if name in (LAUNCH, ALLOCATE, FREE)]
    assert work == [ALLOCATE, LAUNCH, LAUNCH, FREE]


@with_stand_in
def test_a_wait_is_refused_before_it_spoils_a_capture():
    first = heddle.load(KERNELS).first
    assert first(OnCard(np.float32([5, 6])), stream=STREAM) == 5
    with capture(), pytest.raises(heddle.Error, match="no captured graph can") as caught:
        first(vector(), stream=STREAM)
    assert "gpu.memcpy" in str(caught.value)


@with_stand_in
def test_code_is_unloaded_outside_captures_unless_a_graph_holds_it():
    def loaded():
        kernel = heddle.load(KERNELS).double[1, 8]
        kernel(vector(), vector(), stream=STREAM)
        return kernel

    old, captured = loaded(), loaded()
    with capture():
        captured(vector(), vector(), stream=STREAM)
        del old, captured
        gc.collect()
    new_calls()
    kept = loaded()
    assert new_names().count("cuModuleUnload") == 1 and kept


@with_stand_in
def test_the_cards_own_shared_memory_is_the_limit():
    kernel = heddle.load(KERNELS).double.launch(1, 8, shared_bytes=100 << 10)
    kernel(vector(0), vector(0), stream=STREAM)
    with pytest.raises(heddle.Error, match="which sm_90a allows, but this card has 101376"):
        kernel(vector(1), vector(1), stream=STREAM)


@with_stand_in
def test_dlpacks_read_only_flag_is_kept():
    fixed, double = vector(), heddle.load(KERNELS).double[1, 8]
    fixed.values.flags.writeable = False
    double(fixed, vector(), stream=STREAM)
    with pytest.raises(heddle.Error, match="argument 2 is read-only"):
        double(vector(), fixed, stream=STREAM)


@pytest.mark.torch
@with_stand_in
def test_pytorchs_allocator_serves_temporaries_and_results():
    torch = torch_on_card(card=1)
    module, x = heddle.load(KERNELS), torch.arange(8.0)
    module.quadrupled(x)
    new_calls()
    result = module.quadrupled(x)
    assert new_calls() == [(os.getpid(), 1, LAUNCH)] * 2
    assert (result.shape, result.dtype) == (x.shape, x.dtype)
    copy = module.same(x)
    assert torch.equal(copy, x) and copy.data_ptr() != x.data_ptr()
    assert not module.session._channel.gpu_memory._held


@pytest.mark.torch
@with_stand_in
def test_pytorchs_tensors_are_checked_copied_and_timed():
    torch = torch_on_card()
    matmul = heddle.load(EXAMPLES / "matmul.mlir").matmul
    a, b, c = (torch.ones(64, 64, dtype=torch.bfloat16) for _ in range(3))
    matmul(a, b, c)
    assert (a._version, c._version) == (0, 1)
    with pytest.warns(heddle.DiagnosticWarning, match="argument 2 has strides"):
        matmul(a, b.t(), c)
    with pytest.raises(heddle.Error, match="argument 1 of 'matmul' must be"):
        matmul(a.float(), b, c)
    with pytest.raises(heddle.Error, match="takes 3 arguments"):
        matmul(a, b)
    new_calls()
    double = heddle.load(KERNELS).double[1, 8]
    assert double.time(torch.ones(8), torch.ones(8), repeats=5).repeats == 5
    assert new_names().count(LAUNCH) == 6


@pytest.mark.torch
@with_stand_in
def test_tritons_kernels_take_views_and_leave_autograd_alone():
    torch = torch_on_card()
    torch.Tensor.is_cuda = True
    torch.cuda.current_device, torch.cuda.is_available = int, lambda: True
    torch.cuda.get_device_properties = lambda device: None
    import heddle.triton
    import triton

    heddle.triton.use(device="cuda")
    global tl
    tl = triton.language

    @triton.jit
    def mark(x, flags, unused, step, scale):
        places = tl.arange(0, 8) * step
        tl.store(x + places, tl.load(x + places, tl.load(flags + places)) * scale)

    x = torch.ones(8, 3, dtype=torch.bfloat16)
    mark[(1,)](x[:, 1], torch.ones(24, dtype=torch.bool), torch.ones(0), 3, 0.5)
    assert new_names().count(LAUNCH) == 1 and x._version == 0
