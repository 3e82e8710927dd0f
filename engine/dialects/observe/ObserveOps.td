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

def Observe_Trace : Resource<"::heddle::observe::TraceResource">;

class Observe_ProbeOp<string mnemonic>
    : Op<Observe_Dialect, mnemonic, [MemoryEffects<[MemWrite<Observe_Trace>]>]>;

def Observe_StatementOp : Observe_ProbeOp<"statement"> {
  let summary = "The program's op of this number comes next";
  let arguments = (ins I32Attr:$number);
  let assemblyFormat = "$number attr-dict";
}

def Observe_ValueOp : Observe_ProbeOp<"value"> {
  let summary = "Shows the program's value of this number to the debugger";
  let description = "A tile or a buffer leaves its `layout` here when it is dispatched.";
  let arguments = (ins AnyType:$value, I32Attr:$number, OptionalAttr<AnyAttr>:$layout);
  let assemblyFormat = "$number $value attr-dict `:` type($value)";
}

def Observe_NameOp : Observe_ProbeOp<"name"> {
  let summary = "From here on, the value has the name that is written at this op's location";
  let arguments = (ins AnyType:$value, I32Attr:$result_number);
  let assemblyFormat = "$value `,` $result_number attr-dict `:` type($value)";
}

#endif
