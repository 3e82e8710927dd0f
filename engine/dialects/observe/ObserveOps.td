#ifndef HEDDLE_OBSERVE_OPS
#define HEDDLE_OBSERVE_OPS

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Observe_Dialect : Dialect {
  let name = "observe";
  let cppNamespace = "::heddle::observe";
  let summary = "What a kernel tells the observers of the CPU device";
  let description = [{
    Lowering forgets what a program meant. These ops keep it, in a kernel that is compiled for the
    sanitizer or the debugger. No other back end takes them.
  }];
}

def Observe_UndefinedOp : Op<Observe_Dialect, "undefined"> {
  let summary = "A zero that the program must not count on";
  let description = "It pads a masked load. The sanitizer follows it like unwritten memory.";
  let results = (outs AnyTypeOf<[AnySignlessInteger, AnyFloat]>:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

def Observe_OverflowOp : Op<Observe_Dialect, "overflow",
                            ElementwiseMappable.traits # [SameOperandsAndResultType]> {
  let summary = "Reports each element that is not zero as an offset that overflowed";
  let description = "It has a result only so that it is elementwise.";
  let arguments = (ins AnyType:$offsets);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$offsets attr-dict `:` type($result)";
}

#endif
