#ifndef HEDDLE_PTX_OPS
#define HEDDLE_PTX_OPS

include "mlir/IR/OpBase.td"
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

#endif
