#ifndef HEDDLE_PTX_WGMMA_OPS
#define HEDDLE_PTX_WGMMA_OPS

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"

def Ptx_Dialect : Dialect {
  let name = "ptx";
  let cppNamespace = "::heddle::ptx";
}

def Ptx_WgmmaOp : Op<Ptx_Dialect, "wgmma", [OptionalTypesMatchWith<"the sum has the result's type",
                                                                    "result", "c", "$_self">]> {
  let summary = "Starts any wgmma instruction, by its name in the catalogue";
  let description = [{
    B is a shared-memory descriptor. A is one too, or a flat vector of registers, which
    `nvvm.wgmma.mma_async` cannot take. Without C the product is added to nothing. A transposed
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
