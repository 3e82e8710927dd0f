#ifndef HEDDLE_TRITON_BASE
#define HEDDLE_TRITON_BASE

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def Tt_Dialect : Dialect {
  let name = "tt";
  let cppNamespace = "::heddle::tt";
  let summary = "Triton's programs, on tensors of numbers and of pointers";
  let description = [{
    Heddle reads what Triton 3.6 and 3.9 write, and prints each the way it was spelt. A public
    `tt.func` is a kernel, and one program of its grid is one block.
  }];
  let useDefaultTypePrinterParser = 1;
  let extraClassDeclaration = [{
    mlir::Attribute parseAttribute(mlir::DialectAsmParser &, mlir::Type) const override;
  }];
}

def Tt_PointerType : TypeDef<Tt_Dialect, "Pointer"> {
  let mnemonic = "ptr";
  let summary = "The address of an element, or of a block of a tensor";
  let description = "`!tt.ptr<f32>`; `!tt.ptr<tensor<128x64xf16>>` is a block pointer.";
  let parameters = (ins "::mlir::Type":$pointee, OptionalParameter<"::mlir::Attribute">:$space);
  let hasCustomAssemblyFormat = 1;
}

def Tt_DescriptorType : TypeDef<Tt_Dialect, "Descriptor"> {
  let mnemonic = "tensordesc";
  let summary = "A strided tensor in memory, which is read and written a block at a time";
  let description = "`!tt.tensordesc<128x64xf16>`. Triton 3.6 writes `tensor<...>` around the block.";
  let parameters = (ins "::mlir::RankedTensorType":$block, "bool":$namesTensor);
  let hasCustomAssemblyFormat = 1;
}

// The numbers are Triton's, since a dictionary of attributes shows them.
class Tt_Enum<string name, list<string> words, int first>
    : I32EnumAttr<name, "one of " # !interleave(words, ", "),
                  !foreach(i, !range(words),
                           I32EnumAttrCase<"_" # words[i], !add(i, first), words[i]>)> {
  let cppNamespace = "::heddle::tt";
}
def Tt_Axis : Tt_Enum<"GridAxis", ["x", "y", "z"], 0>;
def Tt_Cache : Tt_Enum<"Cache", ["none", "ca", "cg", "wb", "cs", "wt", "cv"], 1>;
def Tt_Eviction : Tt_Enum<"Eviction", ["evict_normal", "evict_first", "evict_last"], 1>;
def Tt_Padding : Tt_Enum<"Padding", ["zero", "nan"], 1>;
def Tt_Order : Tt_Enum<"Order", ["relaxed", "acquire", "release", "acq_rel"], 1>;
def Tt_Scope : Tt_Enum<"SyncScope", ["gpu", "cta", "sys"], 1>;
def Tt_Update : Tt_Enum<"Update",
    ["and", "or", "xor", "add", "fadd", "max", "min", "umax", "umin", "exch"], 1>;
def Tt_Reduction : Tt_Enum<"Reduction", ["add", "min", "max", "inc", "dec", "and", "or", "xor"], 1>;
def Tt_Rounding : Tt_Enum<"Rounding", ["rtz", "rtne"], 0>;
def Tt_Precision : Tt_Enum<"Precision", ["tf32", "tf32x3", "ieee", "bf16x3", "bf16x6"], 0>;
def Tt_Format : Tt_Enum<"Format", ["e4m3", "e5m2", "e2m3", "e3m2", "e2m1", "bf16", "fp16"], 0>;
def Tt_Nans : I32EnumAttr<"Nans", "one of none, all",
    [I32EnumAttrCase<"_none", 0, "none">, I32EnumAttrCase<"_all", 0xFFFF, "all">]> {
  let cppNamespace = "::heddle::tt";
}

class Tt_ScalarOrTensor<list<Type> elements>
    : AnyTypeOf<!listconcat(elements, [StaticShapeTensorOf<elements>])>;
def Tt_ElementPointer : Type<CPred<"::heddle::tt::isElementPointer($_self)">, "pointer to a number",
                             "::heddle::tt::PointerType">;
def Tt_BlockPointer : Type<CPred<"::heddle::tt::isBlockPointer($_self)">, "block pointer",
                           "::heddle::tt::PointerType">;
def Tt_Floats : Tt_ScalarOrTensor<[AnyFloat]>;
def Tt_Integers : Tt_ScalarOrTensor<[AnySignlessInteger]>;
def Tt_Numbers : Tt_ScalarOrTensor<[AnySignlessInteger, AnyFloat]>;
def Tt_Mask : Tt_ScalarOrTensor<[I1]>;
def Tt_Pointers : Tt_ScalarOrTensor<[Tt_ElementPointer]>;
def Tt_Place : AnyTypeOf<[Tt_Pointers, Tt_BlockPointer]>;
def Tt_Any : Tt_ScalarOrTensor<[AnySignlessInteger, AnyFloat, Tt_ElementPointer]>;
def Tt_Tensor : StaticShapeTensorOf<[AnySignlessInteger, AnyFloat, Tt_ElementPointer]>;
def Tt_NumberTensor : StaticShapeTensorOf<[AnySignlessInteger, AnyFloat]>;
def Tt_IntegerTensor : StaticShapeTensorOf<[AnySignlessInteger]>;

class Tt_Op<string mnemonic, string about, list<Trait> traits = []>
    : Op<Tt_Dialect, mnemonic, traits> {
  let summary = about;
}

#endif
