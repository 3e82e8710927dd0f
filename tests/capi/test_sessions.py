"""Sessions, arrays and functions through the C ABI."""

import ctypes as c
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from capi.c_library import (
    CUDA_MEMORY,
    DELETER,
    SIZE,
    Cuda,
    Failure,
    Session,
    Tensor,
    VersionedTensor,
    attempt,
    call_of,
    library,
    make,
    vector,
)  # fmt: skip
from repl.driving import KERNELS

TEXT = KERNELS.read_text()


def scale(session, array, factor, count, **options):
    call = call_of(array, factor, grid=1, block=count, **options)
    attempt("function_call", session.function(TEXT, "scale"), c.byref(call), None)


def test_a_borrowed_tensor_is_seen_and_written_in_place(device):
    x, deleted = np.arange(8, dtype=np.float32), []
    with Session(device) as session:
        array = session.borrow(vector(x.ctypes.data, 6, offset=8, deleter=DELETER(deleted.append)))
        scale(session, array, 2.0, 6)
        x[7] = 100
        scale(session, array, 2.0, 6)
        assert not deleted
    assert x.tolist() == [0, 1, 8, 12, 16, 20, 24, 200] and len(deleted) == 1


def test_an_exported_tensor_shares_the_elements_and_outlives_the_session(device):
    with Session(device) as session:
        array = session.make("array_create", session.handle, b"f32", SIZE(1), (c.c_int64 * 1)(4))
        address = make("array_to_dlpack", array)
        tensor = Tensor.from_address(address.value)
        view = np.ctypeslib.as_array(c.cast(tensor.data, c.POINTER(c.c_float)), (tensor.shape[0],))
        for _ in range(2):
            view += 1
            scale(session, array, 3.0, 4)
    assert view.tolist() == [12] * 4 and (tensor.code, tensor.bits, tensor.strides[0]) == (2, 32, 1)
    tensor.deleter(address)


def test_versioned_tensors_stay_read_only_and_keep_to_one_major_version():
    x, deleted = np.arange(4, dtype=np.float32), []
    plain = vector(x.ctypes.data, 4)
    tensor = VersionedTensor(major=2, deleter=DELETER(deleted.append), flags=1)
    c.memmove(c.byref(tensor, VersionedTensor.dl_tensor.offset), c.byref(plain), 48)
    with Session("cpu") as session:
        with pytest.raises(Failure, match=r"DLPack 2\.0"):
            make("array_from_dlpack_versioned", session.handle, c.byref(tensor))
        tensor.major, tensor.minor = 1, 99
        array = session.make("array_from_dlpack_versioned", session.handle, c.byref(tensor))
        for name in ("array_write", "array_to_dlpack"):
            with pytest.raises(Failure, match="read-only"):
                make(name, array)
        address = make("array_to_dlpack_versioned", array)
    exported = VersionedTensor.from_address(address.value)
    assert (exported.major, exported.flags, deleted) == (1, 1, [])
    exported.deleter(address)
    assert deleted == [c.addressof(tensor)]


def test_an_empty_export_has_no_data():
    with Session("cpu") as session:
        array = session.make("array_create", session.handle, b"f32", SIZE(1), (c.c_int64 * 1)(0))
        address = make("array_to_dlpack", array)
        assert Tensor.from_address(address.value).data is None
        Tensor.from_address(address.value).deleter(address)


def test_wrong_values_are_errors():
    with Session("cpu") as session, Session("cpu") as other:
        shape = (c.c_int64 * 1)(4)
        foreign = other.make("array_create", other.handle, b"f32", SIZE(1), shape)
        with pytest.raises(Failure, match="of another session"):
            scale(session, foreign, 1.0, 4)
        with pytest.raises(Failure, match="misaligned"):
            session.borrow(vector(64, 4, CUDA_MEMORY, offset=2))
        with pytest.raises(Failure, match="but the session is for cpu"):
            scale(session, session.borrow(vector(64, 4, CUDA_MEMORY)), 1.0, 4)
        with pytest.raises(Failure, match="not all inside"):
            attempt("array_get", foreign, SIZE(3), SIZE(2), (c.c_double * 2)())
        with pytest.raises(Failure, match="7 is not a heddle_level"):
            make(
                "module_lower", session.make("module_parse", session.handle, None, SIZE(0), None), 7
            )


def test_sessions_work_side_by_side_on_threads():
    def work(factor):
        x = np.ones(4, np.float32)
        with Session("cpu") as session:
            array = session.borrow(vector(x.ctypes.data, 4))
            for _ in range(5):
                scale(session, array, factor, 4)
        return x[3]

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(work, [1.0, 2.0, 3.0])) == [1, 32, 243]


def test_another_thread_can_interrupt(device):
    with Session(device) as session:
        spin = session.function(TEXT, "spin")
        flag = session.make("array_create", session.handle, b"i32", SIZE(1), (c.c_int64 * 1)(1))
        done = threading.Event()

        def interrupt():
            while not done.wait(0.2):
                library().heddle_session_interrupt(session.handle)

        thread = threading.Thread(target=interrupt)
        thread.start()
        try:
            with pytest.raises(Failure, match=r"\[interrupted\]"):
                attempt("function_call", spin, c.byref(call_of(flag, grid=1, block=1)), None)
        finally:
            done.set()
            thread.join()


def test_a_call_on_the_callers_gpu_memory_joins_its_stream(gpu):
    text = (
        TEXT.rstrip()[:-1]
        + """func.func @host(%x: memref<?xf32>, %factor: f32) {
      %c1 = arith.constant 1 : index
      %c64 = arith.constant 64 : index
      gpu.launch_func @scaling::@scale blocks in (%c1, %c1, %c1) threads in (%c64, %c1, %c1)
          args(%x : memref<?xf32>, %factor : f32)
      return
    }}"""
    )
    cuda, count = Cuda(), 1 << 28
    memory, got = cuda.allocate(4 * count), np.zeros(64, np.float32)
    with Session(gpu) as session:
        array = session.borrow(vector(memory.value, 64, CUDA_MEMORY))
        host, kernel = session.function(text, "host"), session.function(text, "scale")
        for _ in range(2):
            # A launch on any other stream would overtake these long fills, and be overwritten.
            for _ in range(20):
                cuda("cuMemsetD32Async", memory, 0x3F800000, SIZE(count), cuda.stream)
            attempt("function_call", host, c.byref(call_of(array, 3.0, stream=cuda.stream)), None)
            call = call_of(array, 2.0, grid=1, block=32, stream=cuda.stream)
            attempt("function_call", kernel, c.byref(call), None)
            cuda("cuStreamSynchronize", cuda.stream)
            cuda("cuMemcpyDtoH_v2", c.c_void_p(got.ctypes.data), memory, SIZE(got.nbytes))
            assert got.tolist() == [6] * 32 + [3] * 32
        with pytest.raises(Failure, match=r"\[address-space\]"):
            attempt("function_call", session.function(text, "sum"), c.byref(call_of(array)), None)
    cuda("cuMemFree_v2", memory)
