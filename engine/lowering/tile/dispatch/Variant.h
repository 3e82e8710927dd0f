// A variant is one way to implement one kind of tile op.
//
// Candidates are tried by falling priority, then by name, and the first whose predicates all hold
// is used. There is no cost model. To add one, add a file to variants/:
//
//     struct Mine : VariantOf<CopyOp> {
//       Mine() : VariantOf("mine", /*priority=*/30) {}
//       void check(CopyOp op, const DispatchContext &context, Predicates &require) const override {
//         require("the target has cp.async", context.target().features.cpAsync);
//       }
//       Value generate(CopyOp op, DispatchContext &context) const override { ... }
//     };
//     const Register<Mine> mine;
#pragma once

#include "lowering/tile/dispatch/DispatchContext.h"

namespace heddle::tile {

/// Records a variant's named conditions. It returns each, for those that later ones rest on.
struct Predicates {
  bool operator()(const llvm::Twine &name, bool holds) {
    if (!holds)
      unmet.push_back(name.str());
    return holds;
  }

  std::vector<std::string> unmet;
  /// What the variant would do, in a few words, such as the instruction that it picked.
  std::string plan;
};

/// What the rest of the kernel would like of an op's result.
struct LayoutWishes {
  std::optional<Layout> result;
  /// Rows will be reduced or multiplied on, which is cheapest if no two warps share one.
  bool wholeRows = false;
  /// The result's layout may be larger than the tile.
  bool mayPad = false;
};

/// The layouts that a variant needs its register tiles in.
struct LayoutNeeds {
  /// One for each operand. A tile that has none here is passed through workgroup memory.
  llvm::SmallVector<std::optional<Layout>, 3> operands;
  std::optional<Layout> result;
};

/// The widest team that a variant can serve.
enum class Reach : uint8_t { Block, Cluster };

class Variant {
public:
  Variant(std::string opName, std::string name, int priority, Reach reach)
      : opName(std::move(opName)), name(std::move(name)), priority(priority), reach(reach) {}
  virtual ~Variant() = default;

  const std::string opName;
  const std::string name;
  const int priority;
  const Reach reach;

  /// For an MMA this is also asked before inference, when its tiles have no layouts yet.
  virtual void check(TileOp op, const DispatchContext &context, Predicates &require) const = 0;
  /// Nothing, if the variant takes its tiles as they come.
  virtual std::optional<LayoutNeeds> layouts(TileOp op, const DispatchContext &context,
                                             const LayoutWishes &wishes) const = 0;
  /// The alloc-only phase: bytes of workgroup memory for each team, asked before any code is made.
  virtual int64_t scratchBytes(TileOp op, const DispatchContext &context) const = 0;
  /// Builds thread-level code, and returns this thread's registers of the result, if there is one.
  virtual mlir::Value generate(TileOp op, DispatchContext &context) const = 0;
};

template <typename Op>
class VariantOf : public Variant {
public:
  VariantOf(std::string name, int priority, Reach reach = Reach::Block)
      : Variant(Op::getOperationName().str(), std::move(name), priority, reach) {}

protected:
  virtual void check(Op op, const DispatchContext &context, Predicates &require) const {}
  virtual std::optional<LayoutNeeds> layouts(Op op, const DispatchContext &context,
                                             const LayoutWishes &wishes) const {
    return std::nullopt;
  }
  virtual int64_t scratchBytes(Op op, const DispatchContext &context) const { return 0; }
  virtual mlir::Value generate(Op op, DispatchContext &context) const = 0;

private:
  void check(TileOp op, const DispatchContext &context, Predicates &require) const final {
    check(mlir::cast<Op>(*op), context, require);
  }
  std::optional<LayoutNeeds> layouts(TileOp op, const DispatchContext &context,
                                     const LayoutWishes &wishes) const final {
    return layouts(mlir::cast<Op>(*op), context, wishes);
  }
  int64_t scratchBytes(TileOp op, const DispatchContext &context) const final {
    return scratchBytes(mlir::cast<Op>(*op), context);
  }
  mlir::Value generate(TileOp op, DispatchContext &context) const final {
    return generate(mlir::cast<Op>(*op), context);
  }
};

void registerVariant(std::unique_ptr<Variant> variant);

template <typename Kind>
struct Register {
  Register() { registerVariant(std::make_unique<Kind>()); }
};

/// By op, then in the order in which they are tried.
llvm::ArrayRef<std::unique_ptr<Variant>> allVariants();

/// How one candidate fared.
struct Verdict {
  const Variant *variant;
  /// Why it cannot be used. Empty if it can.
  std::string objection;
  std::string plan;
};

/// Every candidate for the op, in order.
std::vector<Verdict> judgeVariants(TileOp op, const DispatchContext &context);

/// The first candidate that has no objection, or null.
const Variant *variantFor(TileOp op, KernelState &state);

/// The first that has no objection. If there is none, reports the whole table as an error.
const Variant *chooseVariant(TileOp op, const DispatchContext &context,
                             llvm::ArrayRef<Verdict> verdicts);

} // namespace heddle::tile
