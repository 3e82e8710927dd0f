#ifndef HEDDLE_PTX_OPS
#define HEDDLE_PTX_OPS

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Ptx_Dialect : Dialect {
  let name = "ptx";
  let cppNamespace = "::heddle::ptx";
  let summary = "PTX instructions that MLIR 22 has no op for";
  let description = [{
    Unlike inline assembly, these ops can be checked against a target and run on the CPU device.
  }];
}

// No memory effect, but not speculatable: it must stay where the whole warp reaches it.
def Ptx_MmaOp : Op<Ptx_Dialect, "mma", [NoMemoryEffect, AllTypesMatch<["c", "result"]>]> {
  let summary = "Any mma.sync instruction, by its name in the catalogue";
  let description = [{
    The lanes of a warp together compute `a * b + c`. Each operand is a flat vector in the order
    that `heddle explain NAME` shows. Integers are signless, and the name says how they are read;
    their sums wrap around. tf32 operands are given as f32.

    ```mlir
    %d = ptx.mma "NV_MMA_SYNC_F32_16x8x32_F8E4M3FN" %a, %b, %c
        : vector<16xf8E4M3FN>, vector<8xf8E4M3FN>, vector<4xf32>
    ```
  }];
  let arguments = (ins StrAttr:$intrinsic, FixedVectorOfRank<[1]>:$a, FixedVectorOfRank<[1]>:$b,
                       FixedVectorOfRank<[1]>:$c);
  let results = (outs FixedVectorOfRank<[1]>:$result);
  let assemblyFormat = [{
    $intrinsic $a `,` $b `,` $c attr-dict `:` type($a) `,` type($b) `,` type($c)
  }];
  let hasVerifier = 1;
}

def Ptx_WgmmaOp : Op<Ptx_Dialect, "wgmma", [OptionalTypesMatchWith<"the sum has the result's type",
                                                                    "result", "c", "$_self">]> {
  let summary = "Starts any wgmma instruction, by its name in the catalogue";
  let description = [{
    B is a shared-memory descriptor. A is one too, or a flat vector of registers, which
    `nvvm.wgmma.mma_async` cannot take. Without C the MMA is added to nothing. A transposed
    operand has M or N contiguous rather than K, which only 16-bit types may. Use it with the
    `nvvm.wgmma` ops that fence, commit and wait.

    ```mlir
    %d = ptx.wgmma "NV_WGMMA_F32_64x128x16_BF16" %a, %b, %c {transpose_b}
        : vector<8xbf16> -> vector<64xf32>
    ```
  }];
  let arguments = (ins StrAttr:$intrinsic, AnyTypeOf<[I64, FixedVectorOfRank<[1]>]>:$a, I64:$b,
                       Optional<FixedVectorOfRank<[1]>>:$c, UnitAttr:$transpose_a,
                       UnitAttr:$transpose_b);
  let results = (outs FixedVectorOfRank<[1]>:$result);
  let assemblyFormat = "$intrinsic $a `,` $b (`,` $c^)? attr-dict `:` type($a) `->` type($result)";
  let hasVerifier = 1;
}

def Ptx_RedOp : Op<Ptx_Dialect, "red"> {
  let summary = "Adds a vector of floats to global memory, each element atomically";
  let description = [{
    From sm_90 on. The vector has 2, 4 or 8 elements of f32, f16 or bf16, and at most 16 bytes. Its
    address is a multiple of its size. The additions are relaxed, among the threads of the device.

    ```mlir
    ptx.red %sums to %c[%i, %j] : vector<4xf32> to memref<?x?xf32>
    ```
  }];
  let arguments = (ins FixedVectorOfRankAndType<[1], [F32, F16, BF16]>:$value,
                       Arg<AnyStridedMemRef, "", [MemRead, MemWrite]>:$target,
                       Variadic<Index>:$indices);
  let assemblyFormat = [{
    $value `to` $target `[` $indices `]` attr-dict `:` type($value) `to` type($target)
  }];
  let extraClassDeclaration = "static bool isGlobal(mlir::MemRefType memory);";
  let hasVerifier = 1;
}

def Ptx_PinOp : Op<Ptx_Dialect, "pin", [AllTypesMatch<["registers", "result"]>]> {
  let summary = "Keeps arithmetic on some registers from moving past this place";
  let description = [{
    It returns its operand and makes no code. wgmma's fence and wait name no registers, so without
    a pin before the one and after the other, LLVM may move work on an accumulator between them.
  }];
  let arguments = (ins FixedVectorOfRank<[1]>:$registers);
  let results = (outs FixedVectorOfRank<[1]>:$result);
  let assemblyFormat = "$registers attr-dict `:` type($result)";
  let hasVerifier = 1;
}

#endif
