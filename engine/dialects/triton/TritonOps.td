#ifndef HEDDLE_TRITON_OPS
#define HEDDLE_TRITON_OPS

include "dialects/triton/TritonBase.td"
include "mlir/IR/OpAsmInterface.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/ControlFlowInterfaces.td"
include "mlir/Interfaces/FunctionInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

//===- Functions --------------------------------------------------------------------------------===//

def Tt_FuncOp : Tt_Op<"func", "A kernel, or if it is private, a function that kernels call",
                      [FunctionOpInterface, IsolatedFromAbove]> {
  let arguments = (ins SymbolNameAttr:$sym_name, TypeAttrOf<FunctionType>:$function_type,
                       OptionalAttr<StrAttr>:$sym_visibility, OptionalAttr<DictArrayAttr>:$arg_attrs,
                       OptionalAttr<DictArrayAttr>:$res_attrs);
  let regions = (region AnyRegion:$body);
  let hasCustomAssemblyFormat = 1;
  let extraClassDeclaration = [{
    llvm::ArrayRef<mlir::Type> getArgumentTypes() { return getFunctionType().getInputs(); }
    llvm::ArrayRef<mlir::Type> getResultTypes() { return getFunctionType().getResults(); }
    mlir::Region *getCallableRegion() { return isExternal() ? nullptr : &getBody(); }
  }];
}

def Tt_CallOp : Tt_Op<"call", "Calls a `tt.func`", [DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let arguments = (ins FlatSymbolRefAttr:$callee, Variadic<AnyType>:$arguments);
  let results = (outs Variadic<AnyType>);
  let assemblyFormat = "$callee `(` $arguments `)` attr-dict `:` functional-type($arguments, results)";
}

class Tt_Terminator<string mnemonic, string parent>
    : Tt_Op<mnemonic, "Gives the results of the region around it",
            [Pure, ReturnLike, Terminator, HasParent<parent>]> {
  let arguments = (ins Variadic<AnyType>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
  let hasVerifier = 1;
}
def Tt_ReturnOp : Tt_Terminator<"return", "FuncOp">;

class Tt_GridOp<string mnemonic, string about> : Tt_Op<mnemonic, about, [Pure]> {
  let arguments = (ins Tt_Axis:$axis);
  let results = (outs I32:$result);
  let assemblyFormat = "$axis attr-dict `:` type($result)";
}
def Tt_ProgramIdOp : Tt_GridOp<"get_program_id", "This program's place in the grid">;
def Tt_NumProgramsOp : Tt_GridOp<"get_num_programs", "The size of the grid">;

class Tt_DependencyOp<string mnemonic>
    : Tt_Op<mnemonic, "Lets a launch overlap the one before it. Heddle's never do"> {
  let assemblyFormat = "attr-dict";
}
def Tt_DependencyWaitOp : Tt_DependencyOp<"grid_dependency_wait">;
def Tt_LaunchDependentsOp : Tt_DependencyOp<"grid_dependency_launch_dependents">;

def Tt_PrintOp : Tt_Op<"print", "Prints a line for each element"> {
  let arguments = (ins StrAttr:$prefix, BoolAttr:$hex, Variadic<Tt_Any>:$values,
                       DenseI32ArrayAttr:$isSigned);
  let assemblyFormat = "$prefix attr-dict (`:` $values^ `:` type($values))?";
  let hasVerifier = 1;
}

def Tt_AssertOp : Tt_Op<"assert", "Fails the launch unless every element is true"> {
  let arguments = (ins Tt_Mask:$condition, StrAttr:$message);
  let assemblyFormat = "$condition `,` $message attr-dict `:` type($condition)";
}

//===- Elements ---------------------------------------------------------------------------------===//

defvar Converts = "$source attr-dict `:` type($source) `->` type($result)";

class Tt_CastOp<string mnemonic, string about, Type from, Type to>
    : Tt_Op<mnemonic, about, [Pure, Elementwise]> {
  let arguments = (ins from:$source);
  let results = (outs to:$result);
  let assemblyFormat = Converts;
}
def Tt_IntToPtrOp : Tt_CastOp<"int_to_ptr", "A pointer from an address", Tt_Integers, Tt_Pointers>;
def Tt_PtrToIntOp : Tt_CastOp<"ptr_to_int", "A pointer's address", Tt_Pointers, Tt_Integers>;
def Tt_BitcastOp : Tt_CastOp<"bitcast", "The same bits, or the same address, as another type",
                             Tt_Any, Tt_Any> {
  let hasVerifier = 1;
}
def Tt_FpToFpOp : Tt_CastOp<"fp_to_fp", "Converts floats. To 8 bits, it saturates",
                            Tt_Floats, Tt_Floats> {
  let arguments = (ins Tt_Floats:$source, OptionalAttr<Tt_Rounding>:$rounding);
  let assemblyFormat = [{
    $source attr-dict (`,` `rounding` `=` $rounding^)? `:` type($source) `->` type($result)
  }];
}

class Tt_ArithmeticOp<string mnemonic, string about, Type type>
    : Tt_Op<mnemonic, about, [Pure, Elementwise, SameOperandsAndResultType]> {
  let arguments = (ins type:$x, type:$y);
  let results = (outs type:$result);
  let assemblyFormat = "$x `,` $y attr-dict `:` type($x)";
}
def Tt_PreciseDivOp : Tt_ArithmeticOp<"precise_divf", "Divides, rounding to nearest", Tt_Floats>;
def Tt_ApproxDivOp : Tt_ArithmeticOp<"approx_divf", "Divides approximately", Tt_Floats>;
def Tt_MulHighOp : Tt_ArithmeticOp<"mulhiui", "The high half of an unsigned product", Tt_Integers>;
def Tt_PreciseSqrtOp : Tt_ArithmeticOp<"precise_sqrt", "A root, rounded to nearest", Tt_Floats> {
  let arguments = (ins Tt_Floats:$x);
  let assemblyFormat = "$x attr-dict `:` type($x)";
}
def Tt_ClampOp : Tt_ArithmeticOp<"clampf", "Keeps floats between two bounds", Tt_Floats> {
  let arguments = (ins Tt_Floats:$x, Tt_Floats:$min, Tt_Floats:$max, Tt_Nans:$propagateNan);
  let assemblyFormat = [{
    $x `,` $min `,` $max `,` `propagateNan` `=` $propagateNan attr-dict `:` type($result)
  }];
}

def Tt_ExternOp : Tt_Op<"extern_elementwise", "A function of libdevice or OCML", [Elementwise]> {
  let arguments = (ins Variadic<Tt_Any>:$sources, StrAttr:$libname, StrAttr:$libpath,
                       StrAttr:$symbol, BoolAttr:$pure);
  let results = (outs Tt_Any:$result);
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, $result)";
}

// These two stay in a kernel until its tiles have become each thread's vectors.
def Tt_AssemblyOp : Tt_Op<"elementwise_inline_asm", "Assembly, on a few elements at a time",
                          ElementwiseMappable.traits> {
  let arguments = (ins StrAttr:$asm_string, StrAttr:$constraints, BoolAttr:$pure,
                       ConfinedAttr<I32Attr, [IntPositive]>:$packed_element,
                       Variadic<AnyType>:$sources);
  let results = (outs Variadic<AnyType>:$results);
  let assemblyFormat = "$asm_string attr-dict ($sources^ `:` type($sources))? `->` type($results)";
}

def Tt_MapOp : Tt_Op<"map_elementwise", "Runs a region on `pack` elements of each tensor at a time",
                     ElementwiseMappable.traits # [RecursiveMemoryEffects]> {
  let arguments = (ins Variadic<AnyType>:$sources, ConfinedAttr<I32Attr, [IntPositive]>:$pack);
  let results = (outs Variadic<AnyType>:$results);
  let regions = (region MinSizedRegion<1>:$body);
}
def Tt_MapReturnOp : Tt_Terminator<"map_elementwise.return", "MapOp">;

//===- Shapes -----------------------------------------------------------------------------------===//

def Tt_RangeOp : Tt_Op<"make_range", "The integers from `start` up to `end`", [Pure]> {
  let arguments = (ins I32Attr:$start, I32Attr:$end);
  let results = (outs StaticShapeTensorOf<[I32]>:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
  let hasVerifier = 1;
}

class Tt_ShapeOp<string mnemonic, string about, dag options = (ins)>
    : Tt_Op<mnemonic, about, [Pure, SameOperandsAndResultElementType]> {
  let arguments = !con((ins Tt_Tensor:$source), options);
  let results = (outs Tt_Tensor:$result);
  let assemblyFormat = Converts;
  let hasVerifier = 1;
}
def Tt_ExpandDimsOp : Tt_ShapeOp<"expand_dims", "Adds an axis of extent 1", (ins I32Attr:$axis)>;
def Tt_BroadcastOp : Tt_ShapeOp<"broadcast", "Repeats a tensor along its axes of extent 1">;
def Tt_TransOp : Tt_ShapeOp<"trans", "Permutes the axes", (ins DenseI32ArrayAttr:$order)>;
def Tt_ReshapeOp : Tt_ShapeOp<"reshape", "The same elements, in another shape",
                              (ins UnitAttr:$allow_reorder, UnitAttr:$efficient_layout)> {
  let assemblyFormat = [{
    $source (`allow_reorder` $allow_reorder^)? (`efficient_layout` $efficient_layout^)? attr-dict
    `:` type($source) `->` type($result)
  }];
}

def Tt_SplatOp : Tt_Op<"splat", "A tensor with one value everywhere", [Pure]> {
  let arguments = (ins Tt_Any:$source);
  let results = (outs Tt_Tensor:$result);
  let assemblyFormat = Converts;
  let hasVerifier = 1;
}

def Tt_UnsplatOp : Tt_Op<"unsplat", "The only element of a tensor", [Pure,
    TypesMatchWith<"the result is an element", "source", "result",
                   "::mlir::getElementTypeOrSelf($_self)">]> {
  let arguments = (ins Tt_Tensor:$source);
  let results = (outs AnyType:$result);
  let assemblyFormat = "$source attr-dict `:` type($source)";
  let hasVerifier = 1;
}

class Tt_PairOp<string mnemonic, string about>
    : Tt_Op<mnemonic, about, [Pure, SameTypeOperands, SameOperandsAndResultElementType]> {
  let arguments = (ins Tt_Tensor:$lhs, Tt_Tensor:$rhs);
  let results = (outs Tt_Tensor:$result);
  let assemblyFormat = "$lhs `,` $rhs attr-dict `:` type($lhs) `->` type($result)";
  let hasVerifier = 1;
}
def Tt_CatOp : Tt_PairOp<"cat", "The elements of two tensors, in any order">;
def Tt_JoinOp : Tt_PairOp<"join", "Two tensors side by side, along a new last axis">;

def Tt_SplitOp : Tt_Op<"split", "Takes apart a last axis of 2", [Pure, AllTypesMatch<["lhs", "rhs"]>]> {
  let arguments = (ins Tt_Tensor:$source);
  let results = (outs Tt_Tensor:$lhs, Tt_Tensor:$rhs);
  let assemblyFormat = "$source attr-dict `:` type($source) `->` type($lhs)";
  let hasVerifier = 1;
}

def Tt_GatherOp : Tt_Op<"gather", "Picks elements of a tensor by their positions along an axis",
                        [Pure, AllElementTypesMatch<["source", "result"]>,
                         AllShapesMatch<["indices", "result"]>]> {
  let arguments = (ins Tt_Tensor:$source, Tt_IntegerTensor:$indices, I32Attr:$axis,
                       UnitAttr:$efficient_layout);
  let results = (outs Tt_Tensor:$result);
  let assemblyFormat = "$source `[` $indices `]` attr-dict `:` functional-type(operands, results)";
  let hasVerifier = 1;
}

//===- Sums -------------------------------------------------------------------------------------===//

class Tt_CombiningOp<string mnemonic, string about, dag options = (ins)>
    : Tt_Op<mnemonic, about, [RecursiveMemoryEffects, SameOperandsShape]> {
  let arguments = !con((ins Variadic<Tt_NumberTensor>:$sources, I32Attr:$axis), options);
  let results = (outs Variadic<Tt_Numbers>:$results);
  let regions = (region MinSizedRegion<1>:$body);
  let hasVerifier = 1;
}
def Tt_ReduceOp : Tt_CombiningOp<"reduce", "Joins the elements along an axis, with a region">;
def Tt_ScanOp : Tt_CombiningOp<"scan", "Joins each element with those before it along an axis",
                               (ins BoolAttr:$reverse)>;
def Tt_ReduceReturnOp : Tt_Terminator<"reduce.return", "ReduceOp">;
def Tt_ScanReturnOp : Tt_Terminator<"scan.return", "ScanOp">;

class Tt_MaskFits<string shaped> : OptionalTypesMatchWith<"the mask has an i1 for each element",
    shaped, "mask", "::heddle::tt::maskFor($_self)">;

def Tt_HistogramOp : Tt_Op<"histogram", "Counts how often each of 0, 1, 2... occurs",
                           [Pure, Tt_MaskFits<"source">]> {
  let arguments = (ins Tt_IntegerTensor:$source, Optional<Tt_Mask>:$mask);
  let results = (outs ConfinedType<StaticShapeTensorOf<[I32]>, [HasAnyRankOfPred<[1]>]>:$result);
  let assemblyFormat = "$source (`,` $mask^)? attr-dict `:` type($source) `->` type($result)";
}

def Tt_DotOp : Tt_Op<"dot", "Multiplies two matrices, or batches of them, and adds a third",
                     [Pure, AllTypesMatch<["c", "result"]>]> {
  let arguments = (ins Tt_NumberTensor:$a, Tt_NumberTensor:$b, Tt_NumberTensor:$c,
                       OptionalAttr<Tt_Precision>:$inputPrecision,
                       OptionalAttr<I32Attr>:$maxNumImpreciseAcc);
  let results = (outs Tt_NumberTensor:$result);
  let assemblyFormat = [{
    $a `,` $b `,` $c (`,` `inputPrecision` `=` $inputPrecision^)? attr-dict `:` type($a) `*`
    type($b) `->` type($result)
  }];
  let hasVerifier = 1;
}

def Tt_ScaledDotOp : Tt_Op<"dot_scaled", "A `tt.dot` of narrow floats, with a scale for each group",
                           [Pure, AttrSizedOperandSegments, AllTypesMatch<["c", "result"]>]> {
  let arguments = (ins Tt_NumberTensor:$a, Tt_NumberTensor:$b, StaticShapeTensorOf<[AnyFloat]>:$c,
                       Optional<Tt_NumberTensor>:$a_scale, Optional<Tt_NumberTensor>:$b_scale,
                       Tt_Format:$a_elem_type, Tt_Format:$b_elem_type, BoolAttr:$fastMath,
                       DefaultValuedAttr<BoolAttr, "true">:$lhs_k_pack,
                       DefaultValuedAttr<BoolAttr, "true">:$rhs_k_pack);
  let results = (outs StaticShapeTensorOf<[AnyFloat]>:$result);
  let assemblyFormat = [{
    $a (`scale` $a_scale^)? `,` $b (`scale` $b_scale^)? `,` $c `lhs` `=` $a_elem_type `rhs` `=`
    $b_elem_type attr-dict `:` type($a) (`,` type($a_scale)^)? `*` type($b) (`,` type($b_scale)^)?
    `->` type($result)
  }];
  let hasVerifier = 1;
}

include "dialects/triton/TritonMemory.td"

#endif
