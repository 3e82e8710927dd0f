// The analysis of values: on kernels that can be checked on paper, and against MLIR's folders.
#include "values/ValueAnalysis.h"

#include "dialects/Context.h"
#include "strings/Text.h"

#include "mlir/Parser/Parser.h"

#include <gtest/gtest.h>

#include <random>

namespace heddle {
namespace {

using namespace mlir;
using tile::Scope;

/// A kernel of 128 threads. A location such as loc("x") names an op for the test.
class Kernel {
public:
  explicit Kernel(const std::string &body) {
    module = parseSourceString<ModuleOp>(concat(R"(gpu.module @m {
      gpu.func @k(%n: index, %a: memref<?xindex>) kernel
          attributes {known_block_size = array<i32: 128, 1, 1>} {
        %tid = gpu.thread_id x
        %c0 = arith.constant 0 : index
        %c1 = arith.constant 1 : index
        %c3 = arith.constant 3 : index
        %c16 = arith.constant 16 : index
        %c32 = arith.constant 32 : index
        %c40 = arith.constant 40 : index
        %c64 = arith.constant 64 : index
        %c256 = arith.constant 256 : index
        %warp = arith.divui %tid, %c32 : index loc("warp")
        )",
                                                body, "\ngpu.return } }"),
                                         context().get());
    if (!module)
      throw std::runtime_error(body);
    module->walk([&](gpu::GPUFuncOp found) { function = found; });
    values.emplace(KnownLaunch::of(function), findTarget("sm_90a"));
  }

  Operation *op(StringRef name) {
    Operation *found = nullptr;
    module->walk([&](Operation *each) {
      if (auto location = dyn_cast<NameLoc>(each->getLoc()); location && location.getName() == name)
        found = each;
    });
    return found;
  }

  /// As Facts.h lists them.
  std::string describe(StringRef name, unsigned position = 0) {
    Value value = op(name)->getResult(position);
    const Facts &facts = values->of(value);
    Range range = values->rangeOf(value);
    return concat(facts.samples.isExact()   ? "exact"
                  : facts.samples.isKnown() ? "shifted"
                                            : "unknown",
                  " ", stringifyScope(facts.agreement).str(), " ", values->multipleOf(value), " ",
                  range.low == INT64_MIN ? "any" : concat(range.low, "..", range.high));
  }

  Reach reach(StringRef name) { return values->reach(op(name)->getBlock()); }

  OwningOpRef<ModuleOp> module;
  gpu::GPUFuncOp function;
  std::optional<ValueAnalysis> values;

private:
  static std::unique_ptr<MLIRContext> &context() {
    static std::unique_ptr<MLIRContext> shared = createContext();
    return shared;
  }
};

const std::string kBlock = stringifyScope(Scope::Cta).str();

TEST(Values, TheExamplesOfTheHeaders) {
  Kernel kernel(R"(
    scf.for %k = %c0 to %c256 step %c64 {
      %shifted = arith.shli %tid, %c3 : index
      %sum = arith.addi %k, %shifted : index loc("sum")
    }
    %scaled = arith.muli %n, %c16 : index loc("scaled")
    %loaded = memref.load %a[%warp] : memref<?xindex> loc("loaded")
    %second = arith.cmpi eq, %warp, %c1 : index
    %below = arith.cmpi ult, %tid, %c40 : index
    scf.if %second {
      gpu.barrier loc("outer")
      scf.if %below { gpu.barrier loc("inner") }
    })");
  EXPECT_EQ(kernel.describe("warp"), "exact warp 1 0..3");
  EXPECT_EQ(kernel.describe("sum"), "shifted thread 8 0..1264");
  EXPECT_EQ(kernel.describe("scaled"), "shifted " + kBlock + " 16 any");
  EXPECT_EQ(kernel.describe("loaded"), "unknown warp 1 any");
  EXPECT_EQ(kernel.reach("outer").threads.count(), 32);
  EXPECT_EQ(kernel.reach("outer").convergence, Scope::Warp);
  EXPECT_EQ(kernel.reach("inner").threads.count(), 8);
  EXPECT_EQ(kernel.reach("inner").convergence, Scope::Thread);
}

TEST(Values, LoopsCarryFacts) {
  Kernel kernel(R"(
    %r:3 = scf.for %i = %c0 to %n step %c1 iter_args(%x = %c64, %y = %c0, %z = %c0)
        -> (index, index, index) {
      %next = arith.addi %x, %c16 : index
      %late = arith.addi %z, %warp : index
      scf.yield %next, %z, %late : index, index, index
    } loc("for")
    %w = scf.while (%x = %c0) : (index) -> index {
      %goes = arith.cmpi ult, %x, %tid : index
      scf.condition(%goes) %x : index
    } do {
    ^bb0(%x: index):
      %next = arith.addi %x, %c32 : index
      gpu.barrier loc("body")
      scf.yield %next : index
    } loc("while")
    cf.br ^head(%c0 : index)
  ^head(%at: index):
    %step = arith.addi %at, %c64 : index loc("step")
    %again = arith.cmpi ult, %step, %n : index
    cf.cond_br %again, ^head(%step : index), ^end
  ^end:)");
  EXPECT_EQ(kernel.describe("for", 0), "shifted " + kBlock + " 16 any");
  EXPECT_EQ(kernel.describe("for", 1), "unknown warp 1 any");
  EXPECT_EQ(kernel.describe("while"), "unknown thread 32 any");
  EXPECT_EQ(kernel.reach("body").convergence, Scope::Thread);
  EXPECT_EQ(kernel.describe("step"), "shifted " + kBlock + " 64 any");
  EXPECT_EQ(kernel.reach("step").convergence, Scope::Cta);
}

TEST(Values, ABranchPartsTheThreadsThatItsConditionDoes) {
  Kernel kernel(R"(
    %loaded = memref.load %a[%warp] : memref<?xindex>
    %chosen = arith.cmpi eq, %loaded, %c0 : index
    %r = scf.if %chosen -> index { scf.yield %c32 : index } else { scf.yield %c64 : index } loc("if")
    %below = arith.cmpi ult, %tid, %c64 : index
    %both = arith.andi %chosen, %below : i1
    scf.if %both { gpu.barrier loc("both") })");
  EXPECT_EQ(kernel.describe("if"), "unknown warp 32 32..64");
  EXPECT_EQ(kernel.reach("both").threads.count(), 64);
  EXPECT_FALSE(kernel.reach("both").isCertain);
}

TEST(Values, AffineOps) {
  Kernel kernel(R"(
    %x = affine.apply affine_map<(t)[n] -> (t floordiv 32 * 48 + n * 80)>(%tid)[%n] loc("apply")
    %y = affine.min affine_map<(t) -> (t * 8, 64)>(%tid) loc("min")
    %p:2 = affine.delinearize_index %tid into (2, 64) : index, index loc("parts")
    %q = affine.linearize_index [%n, %c16] by (64) : index loc("whole")
    affine.for %i = 32 to 128 step 32 { %z = arith.addi %i, %c0 : index loc("counter") })");
  EXPECT_EQ(kernel.describe("apply"), "shifted warp 16 any");
  EXPECT_EQ(kernel.describe("min"), "exact thread 8 0..64");
  EXPECT_EQ(kernel.describe("parts", 0), "exact warp 1 0..1");
  EXPECT_TRUE(kernel.describe("whole").starts_with("shifted " + kBlock + " 16 "));
  EXPECT_EQ(kernel.describe("counter"), "shifted " + kBlock + " 32 32..96");
}

std::string randomArithmetic(std::mt19937 &random) {
  std::vector<std::string> names{"%tid", "%n", "%warp", "%c3", "%c16", "%c40", "%c64"};
  std::string text;
  for (int count = 0; count < 12; ++count) {
    auto pick = [&](const auto &from) { return std::string(from[random() % std::size(from)]); };
    std::string x = pick(names), y = pick(names), name = concat("%v", count);
    std::string small = pick(std::array{"%c1", "%c3", "%c16", "%c32", "%c40"});
    std::string narrow = pick(std::array{"i8", "i32"}), unsign = pick(std::array{"", "ui"});
    text += pick(std::array{
        concat(name, " = arith.",
               pick(std::array{"addi", "subi", "muli", "andi", "ori", "xori", "minsi", "maxui"}),
               " ", x, ", ", y, " : index\n"),
        concat(name, " = arith.",
               pick(std::array{"shli", "shrui", "shrsi", "divui", "divsi", "remsi", "remui",
                               "floordivsi", "ceildivsi"}),
               " ", x, ", ", small, " : index\n"),
        concat(name, "c = arith.cmpi ", pick(std::array{"slt", "ule", "eq"}), ", ", x, ", ", y,
               " : index\n", name, " = arith.select ", name, "c, ", y, ", ", small, " : index\n"),
        concat(name, "n = arith.index_cast ", x, " : index to ", narrow, "\n", name,
               " = arith.index_cast", unsign, " ", name, "n : ", narrow, " to index\n"),
        concat(name, " = affine.apply affine_map<(x, y) -> ((x * 24 + y) ",
               pick(std::array{"mod 48", "floordiv 4", "ceildiv 8", "* -2"}), ")>(", x, ", ", y,
               ")\n")});
    names.push_back(name);
  }
  return text;
}

/// Every integer of a kernel with no regions, in one thread.
DenseMap<Value, int64_t> fold(gpu::GPUFuncOp kernel, int64_t thread, int64_t n) {
  DenseMap<Value, int64_t> known{{kernel.getArgument(0), n}};
  for (Operation &op : kernel.front().without_terminator()) {
    SmallVector<Attribute> operands;
    for (Value operand : op.getOperands())
      if (Type type = operand.getType(); known.contains(operand))
        operands.push_back(IntegerAttr::get(
            type, APInt(type.isIndex() ? 64 : type.getIntOrFloatBitWidth(), known[operand], true)));
    SmallVector<OpFoldResult> results;
    if (isa<gpu::ThreadIdOp>(op))
      known[op.getResult(0)] = thread;
    else if (operands.size() == op.getNumOperands() &&
             succeeded(OwningOpRef(op.clone())->fold(operands, results)) && !results.empty()) {
      if (auto same = dyn_cast<Value>(results[0]))
        known.insert({op.getResult(0), known.lookup(same)});
      else if (auto number = dyn_cast<IntegerAttr>(cast<Attribute>(results[0])))
        known[op.getResult(0)] = number.getValue().getSExtValue();
    }
  }
  return known;
}

TEST(Values, EveryFactHoldsOfRandomArithmetic) {
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): a failure has to repeat.
  int64_t checked = 0;
  for (int round = 0; round < 150; ++round) {
    std::string text = randomArithmetic(random);
    Kernel kernel(text);
    int64_t n = int64_t(random() % 2001) - 1000, thread = random() % 128;
    DenseMap<Value, int64_t> mine = fold(kernel.function, thread, n);
    for (auto [value, number] : mine) {
      const Facts &facts = kernel.values->of(value);
      Range range = kernel.values->rangeOf(value);
      ASSERT_TRUE(range.low <= number && number <= range.high) << text;
      ASSERT_EQ(number % kernel.values->multipleOf(value), 0) << text;
      ASSERT_TRUE(!facts.samples.isExact() || facts.samples[thread] == number) << text;
      ++checked;
    }
    for (Scope scope : {Scope::Warp, Scope::Cta}) {
      int64_t size = kernel.values->teamSize(scope);
      for (auto [value, number] :
           fold(kernel.function, thread - thread % size + random() % size, n))
        if (mine.contains(value) && kernel.values->of(value).agreement >= scope)
          ASSERT_EQ(number, mine[value]) << text;
    }
  }
  EXPECT_GT(checked, 150 * 20);
}

} // namespace
} // namespace heddle
