"""Strided and overlapping arguments, against what NumPy does with the same views."""

import heddle
import numpy as np
import pytest
from capi.bindings.python.test_calls import OnlyDlpack


def scaler(type, rank):
    """@host and the kernel @scale multiply a memref by the number after it; @launch launches."""
    loops = ", ".join(f"d{axis}" for axis in range(rank))
    indices = ", ".join(f"%i{axis}" for axis in range(rank))
    start, ids = "", ""
    for axis, name in zip(range(rank), "xyz", strict=False):
        start += f"%c{axis} = arith.constant {axis} : index\n"
        start += f"%n{axis} = memref.dim %a, %c{axis} : !m\n"
        ids += f"%i{axis} = gpu.thread_id {name}\n"
    block = ", ".join(f"%n{axis}" if axis < rank else "%one" for axis in range(3))
    return f"""!m = {type}
    module attributes {{gpu.container_module}} {{
      gpu.module @kernels {{
        gpu.func @scale(%a: !m, %s: f32) kernel {{
          {ids}
          %x = memref.load %a[{indices}] : !m
          %y = arith.mulf %x, %s : f32
          memref.store %y, %a[{indices}] : !m
          gpu.return
        }}
      }}
      func.func @launch(%a: !m, %s: f32) {{
        {start}
        %one = arith.constant 1 : index
        gpu.launch_func @kernels::@scale blocks in (%one, %one, %one) threads in ({block})
          args(%a : !m, %s : f32)
        return
      }}
      func.func @host(%a: !m, %s: f32) -> (!m, f32) {{
        linalg.generic {{indexing_maps = [affine_map<({loops}) -> ({loops})>],
                        iterator_types = [{", ".join(['"parallel"'] * rank)}]}} outs(%a : !m) {{
        ^bb0(%x: f32):
          %y = arith.mulf %x, %s : f32
          linalg.yield %y : f32
        }}
        return %a, %s : !m, f32
      }}
    }}"""


@pytest.mark.parametrize(
    ("type", "view"),
    [
        ("memref<?xf32, strided<[?], offset: ?>>", lambda a: a[1]),
        ("memref<?xf32, strided<[?], offset: ?>>", lambda a: a[::-1, 3]),
        ("memref<4xf32, strided<[-2], offset: 7>>", lambda a: a[2, ::-2]),
        ("memref<?x?xf32, strided<[?, 1]>>", lambda a: a),
        ("memref<?x?xf32, strided<[?, 1], offset: ?>>", lambda a: a[1:, 2:5]),
        ("memref<?x?xf32, strided<[?, 1]>>", lambda a: a.T),
        ("memref<5x3xf32, strided<[8, 1], offset: 2>>", lambda a: a[:, 4:7]),
        ("memref<8x5xf32, affine_map<(i, j) -> (i + 8 * j)>>", lambda a: a.T),
        ("memref<?x?x?xf32, strided<[?, ?, ?], offset: ?>>", lambda a: a[::-2, None, ::3]),
        ("memref<f32, strided<[], offset: ?>>", lambda a: a[3, 3, ...]),
        ("memref<?x?xf32>", lambda a: a[::2, ::-3]),
    ],
)
def test_layouts_on_each_path(device, type, view):
    got, wanted = (np.arange(40, dtype=np.float32).reshape(5, 8) for _ in range(2))
    module = heddle.compile(scaler(type, view(got).ndim), device=device)
    module.scale[1, view(got).shape or 1](view(got), 2)
    module.launch(view(got), 3)
    result, factor = module.host(view(got), 5)
    view(wanted)[...] *= 30
    assert np.array_equal(got, wanted)
    assert np.array_equal(result, view(wanted)) and factor == 5


def test_fixed_strides_that_an_array_lacks_are_refused():
    module = heddle.compile(scaler("memref<4xf32, strided<[2]>>", 1), device="cpu")
    with pytest.raises(heddle.Error, match=r"cannot describe an array with strides \[1\]"):
        module.host(np.zeros(4, np.float32), 2)


@pytest.mark.parametrize("kind", ["memref", "tensor"])
def test_unranked_parameters_and_results(kind):
    module = heddle.compile(
        f"""func.func @f(%a: {kind}<*xf32>, %x: f32) -> (index, {kind}<*xf32>, f32) {{
          %rank = {kind}.rank %a : {kind}<*xf32>
          return %rank, %a, %x : index, {kind}<*xf32>, f32
        }}""",
        device="cpu",
    )
    a = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
    for view in a, a[1, ::-1, 1:], a[1, 1, 1, ...]:
        rank, same, x = module.f(view, 2.5)
        assert (rank, x) == (view.ndim, 2.5) and np.array_equal(same, view)


STORES = """
%one = arith.constant 1.0 : f32
%two = arith.constant 2.0 : f32
%c0 = arith.constant 0 : index
%c2 = arith.constant 2 : index
memref.store %one, %a[%c0] : !m
memref.store %two, %b[%c2] : !m
%x = memref.load %b[%c0] : !m
%y = arith.addf %x, %two : f32
memref.store %y, %a[%c2] : !m
"""


def stores(device, type):
    return heddle.compile(
        f"""!m = {type}
        func.func @host(%a: !m, %b: !m) {{ {STORES} return }}
        gpu.module @m {{ gpu.func @kernel(%a: !m, %b: !m) kernel {{ {STORES} gpu.return }} }}
        func.func @both(%a: !m, %b: !m) -> f32 {{
          %n = arith.constant 1 : index
          gpu.launch blocks(%i, %j, %k) in (%gx = %n, %gy = %n, %gz = %n)
                     threads(%t, %u, %v) in (%sx = %n, %sy = %n, %sz = %n) {{
            {STORES} gpu.terminator
          }}
          %x = memref.load %a[%n] : !m
          return %x : f32
        }}""",
        device=device,
    )


def as_numpy_would(views):
    wanted = np.arange(10, 22, dtype=np.float32)
    a, b = views(wanted)
    a[0], b[2] = 1, 2
    a[2] = b[0] + 2
    return wanted


@pytest.mark.parametrize(
    ("type", "views"),
    [
        ("memref<?xf32>", lambda x: (x, x[2:])),
        ("memref<?xf32>", lambda x: (x[3:], x[1:8])),
        ("memref<?xf32>", lambda x: (x[1:5], x[1:])),
        ("memref<?xf32>", lambda x: (x[::2], x[1::2])),
        ("memref<?xf32>", lambda x: (x[::3], x[::3])),
        ("memref<?xf32>", lambda x: (x, x[1::2])),
        ("memref<?xf32, strided<[?], offset: ?>>", lambda x: (x[4::-1], x[4::2])),
        ("memref<?xf32, strided<[?], offset: ?>>", lambda x: (x[2::-1], x[2:5])),
    ],
)
def test_overlapping_views_are_one_memory(device, type, views):
    module = stores(device, type)
    for function in module.host, module.kernel[1, 1], module.both:
        got = np.arange(10, 22, dtype=np.float32)
        function(*views(got))
        assert np.array_equal(got, as_numpy_would(views)), function


def test_dlpack_tensors_and_exported_arrays_overlap_too(device):
    module = stores(device, "memref<?xf32>")
    wanted = as_numpy_would(lambda x: (x, x[2:]))
    got = np.arange(10, 22, dtype=np.float32)
    module.kernel[1, 1](OnlyDlpack(got), OnlyDlpack(got[2:]))
    assert np.array_equal(got, wanted)
    array = module.session.array(range(10, 22), "f32")
    module.kernel[1, 1](array, np.from_dlpack(array)[2:])
    assert np.array_equal(array.numpy(), wanted)


def test_two_stores_to_one_element_through_a_copy_are_refused():
    x = np.arange(10, 22, dtype=np.float32)
    with pytest.raises(heddle.Error, match=r"cannot describe the strides \[2\]"):
        stores("cpu", "memref<?xf32>").host(x[4:], x[::2])


def test_a_tensor_does_not_see_stores_to_its_memory():
    module = heddle.compile(
        """func.func @f(%t: tensor<f32>, %m: memref<f32>) -> f32 {
          %one = arith.constant 1.0 : f32
          memref.store %one, %m[] : memref<f32>
          %x = tensor.extract %t[] : tensor<f32>
          return %x : f32
        }""",
        device="cpu",
    )
    for x in np.array(7, np.float32), module.session.array(7, "f32"):
        assert (module.f(x, x), np.asarray(x)) == (7, 1)
