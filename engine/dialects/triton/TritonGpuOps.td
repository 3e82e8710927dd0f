#ifndef HEDDLE_TRITON_GPU_OPS
#define HEDDLE_TRITON_GPU_OPS

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Ttg_Dialect : Dialect {
  let name = "ttg";
  let cppNamespace = "::heddle::ttg";
  let summary = "Triton's layouts, and the ops that move a tensor from one to another";
  let description = "Heddle checks and explains these. Of the ops, only `ttg.barrier` runs.";
  let extraClassDeclaration = [{
    mlir::Attribute parseAttribute(mlir::DialectAsmParser &, mlir::Type) const override;
    void printAttribute(mlir::Attribute, mlir::DialectAsmPrinter &) const override;
    mlir::Type parseType(mlir::DialectAsmParser &) const override;
    void printType(mlir::Type, mlir::DialectAsmPrinter &) const override;
  }];
}

// Every layout is written `#ttg.KIND<{key = value, ...}>`, so one attribute serves them all.
def Ttg_EncodingAttr : AttrDef<Ttg_Dialect, "Encoding"> {
  let attrName = "ttg.encoding";
  let summary = "Which thread, or which offset, holds each element";
  let parameters = (ins StringRefParameter<>:$kind,
                        ArrayRefParameter<"::mlir::NamedAttribute">:$fields,
                        ArrayRefParameter<"int64_t", "each interval, then its padding">:$paddings);
  let extraClassDeclaration = [{
    /// Null if it is absent.
    mlir::Attribute operator[](llvm::StringRef key) const;
  }];
}

def Ttg_MemDescType : TypeDef<Ttg_Dialect, "MemDesc"> {
  let typeName = "ttg.memdesc";
  let summary = "A tensor in shared or tensor memory";
  let parameters = (ins "::mlir::RankedTensorType":$tensor, "::mlir::Attribute":$space,
                        "bool":$isMutable, ArrayRefParameter<"int64_t">:$allocatedShape);
}

def Ttg_Token : OpaqueType<"ttg", "async.token", "the token of an asynchronous copy">;

class Ttg_Op<string mnemonic, string about, list<Trait> traits = []>
    : Op<Ttg_Dialect, mnemonic, traits> {
  let summary = about;
}

def Ttg_BarrierOp : Ttg_Op<"barrier", "Waits for all threads of the program"> {
  let arguments = (ins StrAttr:$memories);
  let assemblyFormat = "custom<Words>($memories) attr-dict";
}

def Ttg_ConvertLayoutOp : Ttg_Op<"convert_layout", "The same tensor, in another layout",
    [Pure, SameOperandsAndResultShape, SameOperandsAndResultElementType]> {
  let arguments = (ins AnyStaticShapeTensor:$source);
  let results = (outs AnyStaticShapeTensor:$result);
  let assemblyFormat = "$source attr-dict `:` type($source) `->` type($result)";
}

def Ttg_LocalAllocOp : Ttg_Op<"local_alloc", "A buffer in shared memory, filled if a tensor is given"> {
  let arguments = (ins Optional<AnyStaticShapeTensor>:$value);
  let results = (outs Ttg_MemDescType:$memory);
  let assemblyFormat = "($value^)? attr-dict `:` functional-type(operands, results)";
  let hasVerifier = 1;
}

def Ttg_LocalLoadOp : Ttg_Op<"local_load", "Reads shared memory into registers"> {
  let arguments = (ins Ttg_MemDescType:$memory, Optional<Ttg_Token>:$token);
  let results = (outs AnyStaticShapeTensor:$value);
  let assemblyFormat = [{
    $memory (`token` $token^)? attr-dict `:` qualified(type($memory)) `->` type($value)
  }];
  let hasVerifier = 1;
}

def Ttg_LocalStoreOp : Ttg_Op<"local_store", "Writes registers to shared memory"> {
  let arguments = (ins AnyStaticShapeTensor:$value, Ttg_MemDescType:$memory);
  let assemblyFormat = "$value `,` $memory attr-dict `:` type($value) `->` qualified(type($memory))";
  let hasVerifier = 1;
}

#endif
