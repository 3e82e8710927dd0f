#ifndef HEDDLE_IREE_BASE
#define HEDDLE_IREE_BASE

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"

// IreeDialects.cpp implements these.
class IreeDialect<string dialectName, string dialectSummary> : Dialect {
  let name = dialectName;
  let cppNamespace = "::heddle::iree";
  let summary = dialectSummary;
}

def IreeGpu_Dialect : IreeDialect<"iree_gpu", "IREE's GPU schedules, targets and barriers">;
def IreeCodegen_Dialect : IreeDialect<"iree_codegen", "What IREE's code generators share">;
def Hal_Dialect : IreeDialect<"hal", "The executable around one of IREE's dispatches">;
def Util_Dialect : IreeDialect<"util", "IREE's hints to its optimizer">;
def TensorExt_Dialect : IreeDialect<"iree_tensor_ext", "A dispatch's view of its bindings">;
def LinalgExt_Dialect : IreeDialect<"iree_linalg_ext", "IREE's additions to linalg">;

#endif
