// The ops that the gpu dialect gained after MLIR 22, with upstream's spelling.

include "mlir/Dialect/GPU/IR/GPUBase.td"
include "mlir/IR/OpBase.td"

class NewerOp<string mnemonic> : Op<GPU_Dialect, mnemonic> {
  let cppNamespace = "::heddle";
}

def NamedBarrier : Type<CPred<"::llvm::isa<::heddle::NamedBarrierType>($_self)">, "named barrier">;

// It declares no effects on purpose: its result depends on which lanes reach it, so it must not
// be hoisted or merged.
def BallotOp : NewerOp<"ballot"> {
  let summary = "Collects a predicate from the active lanes of a subgroup";
  let description = [{
    Bit i of the result is the predicate of lane i, or 0 if that lane is not active.

    ```mlir
    %mask = gpu.ballot %predicate : i32
    ```
  }];
  let arguments = (ins I1:$predicate);
  let results = (outs AnyTypeOf<[I32, I64]>:$result);
  let assemblyFormat = "$predicate attr-dict `:` type($result)";
}

def InitializeNamedBarrierOp : NewerOp<"initialize_named_barrier"> {
  let summary = "Creates a barrier for some of a workgroup's subgroups";
  let description = [{
    The operand counts the subgroups that must arrive before any goes on.

    ```mlir
    %pair = gpu.initialize_named_barrier %two : i32 -> !gpu.named_barrier
    gpu.barrier named(%pair : !gpu.named_barrier)
    ```
  }];
  let arguments = (ins I32:$member_count);
  let results = (outs NamedBarrier:$result);
  let assemblyFormat = "$member_count attr-dict `:` type($member_count) `->` type($result)";
}

def ScopedBarrierOp : NewerOp<"scoped_barrier"> {
  let summary = "A gpu.barrier with a named, memfence or scope clause";
  let description = [{
    It is written and printed as `gpu.barrier`. Being an op of its own keeps MLIR 22's passes, which
    know only the plain barrier, from merging it with a weaker one.

    ```mlir
    gpu.barrier memfence [#gpu.address_space<workgroup>] scope <subgroup>
    ```
  }];
  let arguments = (ins Optional<NamedBarrier>:$named_barrier,
                       OptionalAttr<ArrayAttr>:$address_spaces,
                       ConfinedAttr<I32Attr, [IntMinValue<0>, IntMaxValue<2>]>:$scope_kind);
  let hasCustomAssemblyFormat = 1;
  let hasVerifier = 1;
  let extraClassDeclaration = [{
    BarrierScope getScope() { return BarrierScope(getScopeKind()); }
    /// Whether the barrier orders accesses to `space`.
    bool fences(::mlir::gpu::AddressSpace space);
    static ::mlir::OperationName::PrintAssemblyFn getPrintAssemblyFn();
  }];
}
