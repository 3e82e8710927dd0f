"""What LLVM's back ends would abort on is refused before, on its line."""

import pytest
from harness import heddle

POINTER = "!llvm.ptr"


@pytest.mark.parametrize(
    ("target", "op", "result", "message"),
    [
        (
            "sm_80",
            "llvm.getelementptr %p[%i] : (!llvm.ptr, i64) -> !llvm.ptr, index",
            POINTER,
            "lacks",
        ),
        ("sm_80", "llvm.alloca %i x !llvm.array<4 x index> : (i64) -> !llvm.ptr", POINTER, "lacks"),
        ("sm_80", "arith.truncf %x upward : f32 to f8E4M3FN", "f8E4M3FN", "has no infinity"),
        ("sm_80", "arith.extf %x : f32 to f128", "f128", "no GPU computes with f128"),
        ("gfx942", "arith.sitofp %i : i64 to f80", "f80", "no GPU computes with f80"),
        ("xe", "memref.alloca(%n) : memref<?xf32>", "memref<?xf32>", "constant sizes"),
    ],
)
def test_refusal(target, op, result, message):
    source = f"""gpu.module @kernels {{
      gpu.func @f(%p : !llvm.ptr, %i : i64, %n : index, %x : f32) kernel {{
        %result = {op}
        func.call @use(%result) : ({result}) -> ()
        gpu.return
      }}
      func.func @use(%value : {result}) {{ return }}
    }}"""
    flags = "--target", target, "--emit", "llvm"
    errors = heddle("compile", "-", *flags, stdin=source, status=1).stderr
    assert errors.startswith("<stdin>:3:") and message in errors
