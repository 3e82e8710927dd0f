// Variants that a C program adds.
#include <heddle/heddle.h>

#include <gmock/gmock.h>

#include <deque>

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

namespace {

const std::string kProgram = R"(
func.func @fill(%x: memref<8xf32>, %y: memref<8xf32>) {
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 64 : index
  gpu.launch blocks(%bx, %by, %bz) in (%gx = %c1, %gy = %c1, %gz = %c1)
             threads(%tx, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1) {
    %two = arith.constant 2.0 : f32
    %c32 = arith.constant 32 : index
    %second = arith.cmpi uge, %tx, %c32 : index
    scf.if %second {
      tile.fill by warp %two to %x : memref<8xf32>
      tile.fill by warp %two to %x : memref<8xf32>
    }
    tile.copy %x to %y : memref<8xf32> to memref<8xf32>
    gpu.terminator
  }
  return
})";

/// Fills with the value plus what @extra gives, so that a test can tell that it ran.
std::string fillWithExtra(const std::string &runs) {
  return R"(
    func.func private @extra(%x: memref<8xf32>) -> f32 attributes {runs = ")" +
         runs + R"("} {
      %value = arith.constant 40.0 : f32
      %root = math.absf %value : f32
      return %root : f32
    }
    func.func @variant(%value: f32, %x: memref<8xf32>) {
      %extra = call @extra(%x) : (memref<8xf32>) -> f32
      %sum = arith.addf %value, %extra : f32
      tile.fill by warp %sum to %x : memref<8xf32>
      return
    })";
}

size_t occurrences(const std::string &text, const std::string &part) {
  size_t count = 0;
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1))
    ++count;
  return count;
}

class Variants : public testing::Test {
protected:
  using Script = std::function<void(heddle_dispatch *)>;

  Variants() {
    heddle_session_options options{.size = sizeof options, .device = "cpu", .target = "sm_80"};
    EXPECT_EQ(failure(heddle_session_create(&options, &session)), "");
    EXPECT_EQ(failure(heddle_module_parse(session, kProgram.data(), kProgram.size(), "fill.mlir",
                                          &module)),
              "");
  }

  ~Variants() override {
    heddle_module_destroy(module);
    heddle_session_destroy(session);
  }

  /// Every message and note, or nothing.
  static std::string failure(heddle_error *error) {
    std::string text;
    const heddle_diagnostics *all = error ? heddle_error_diagnostics(error) : nullptr;
    for (size_t index = 0; all && index < heddle_diagnostics_count(all); ++index) {
      const heddle_diagnostic *each = heddle_diagnostics_get(all, index);
      text += heddle_diagnostic_message(each);
      for (size_t note = 0; note < heddle_diagnostic_note_count(each); ++note)
        text += std::string("\n") + heddle_diagnostic_note(each, note, nullptr);
    }
    heddle_error_destroy(error);
    return text;
  }

  /// The text that a call gives, or its failure.
  template <typename Call, typename... Arguments>
  std::string textOf(Call call, Arguments... arguments) {
    heddle_text *text = nullptr;
    std::string result = failure(call(module, arguments..., &text));
    if (text)
      result = heddle_text_data(text);
    heddle_text_destroy(text);
    return result;
  }

  std::string tiles() { return textOf(heddle_module_emit, "tiles", nullptr); }

  std::string add(const char *name, int priority, Script script, const char *kind = nullptr,
                  const char *op = "tile.fill") {
    auto generate = [](void *own, heddle_dispatch *dispatch) {
      (*static_cast<Script *>(own))(dispatch);
    };
    heddle_variant variant{
        sizeof variant, op,      name,     priority,
        kind,           nullptr, generate, &scripts.emplace_back(std::move(script))};
    return failure(heddle_session_add_variant(session, &variant));
  }

  static Script emits(const std::string &code) {
    return [code](heddle_dispatch *dispatch) { heddle_dispatch_emit(dispatch, code.c_str()); };
  }

  /// The last element of y, after a run with every check on.
  double run() {
    heddle_function_options options{.size = sizeof options, .sanitize = 1};
    heddle_function *function = nullptr;
    EXPECT_EQ(failure(heddle_function_create(module, "fill", &options, &function)), "");
    int64_t length = 8;
    heddle_value arguments[2] = {{.kind = HEDDLE_VALUE_ARRAY}, {.kind = HEDDLE_VALUE_ARRAY}};
    for (heddle_value &argument : arguments)
      EXPECT_EQ(failure(heddle_array_create(session, "f32", 1, &length, &argument.array)), "");
    heddle_call call{.size = sizeof call, .arguments = arguments, .argument_count = 2};
    EXPECT_EQ(failure(heddle_function_call(function, &call, nullptr)), "");
    double last = 0;
    EXPECT_EQ(failure(heddle_array_get(arguments[1].array, 7, 1, &last)), "");
    for (heddle_value &argument : arguments)
      heddle_array_destroy(argument.array);
    heddle_function_destroy(function);
    return last;
  }

  heddle_session *session = nullptr;
  heddle_module *module = nullptr;
  std::deque<Script> scripts;
};

TEST_F(Variants, ReplaceTheBuiltInOnesAndShareTheirSetUp) {
  EXPECT_EQ(run(), 2);
  for (const char *runs : {"at_kernel_start", "after_definition", "on_host"}) {
    EXPECT_EQ(add("mine", 0, emits(fillWithExtra(runs))), "");
    EXPECT_EQ(run(), 42) << runs;
    std::string code = tiles();
    EXPECT_EQ(occurrences(code, "math.absf"), 1) << code;
    EXPECT_LT(code.find("math.absf"), code.find("scf.if"));
    EXPECT_EQ(code.find("math.absf") < code.find("gpu.launch_func"),
              runs == std::string("on_host"));
  }
}

TEST_F(Variants, SeeTheContext) {
  std::vector<std::string> seen;
  add("curious", 0, [&](heddle_dispatch *dispatch) {
    seen.clear();
    for (const char *fact :
         {"/target", "/target_kind", "/scope", "/block", "/operands/1/shape", "/inter/warp/offset",
          "/intra/lane/extent", "/missing", "no pointer"}) {
      const char *value = heddle_dispatch_fact(dispatch, fact);
      seen.emplace_back(value ? value : "NULL");
    }
    EXPECT_EQ(heddle_dispatch_number(dispatch, "/threads", -1), 32);
    EXPECT_EQ(heddle_dispatch_number(dispatch, "/scope", -1), -1);
    heddle_dispatch_decline(dispatch, "only looking");
  });
  EXPECT_EQ(run(), 2);
  EXPECT_THAT(seen,
              ElementsAre("sm_80", "nvidia", "warp", "[64,1,1]", "[8]", "1", "32", "NULL", "NULL"));
}

TEST_F(Variants, GoByPriorityAndAreReported) {
  add("picky", 9,
      [](heddle_dispatch *dispatch) { heddle_dispatch_require(dispatch, "pigs fly", 0); });
  add("for_amd", 8, emits("not even MLIR"), "amd");
  add("mine", 1, emits(fillWithExtra("at_kernel_start")));
  add("never_reached", 0, emits("not even MLIR"));
  std::string report = textOf(heddle_module_tile_report);
  EXPECT_THAT(report, HasSubstr(R"("name":"picky","priority":9,"reason":"needs that pigs fly")"));
  EXPECT_THAT(report, HasSubstr(R"("chosen":true,"name":"mine")"));
  EXPECT_THAT(report, Not(HasSubstr("for_amd")));
}

TEST_F(Variants, LeaveNoTraceIfTheyDecline) {
  // The first call is hoisted, and the second cannot be.
  add("halfway", 0, emits(R"(
    func.func private @unused()
    func.func private @early(%v: f32) -> f32 attributes {runs = "on_host"} { return %v : f32 }
    func.func private @first() -> f32 attributes {runs = "on_host"} {
      %value = arith.constant 1234.0 : f32
      return %value : f32
    }
    func.func @variant(%value: f32, %x: memref<8xf32>) {
      %first = call @first() : () -> f32
      %second = call @early(%value) : (f32) -> f32
      return
    })"));
  std::string code = tiles();
  EXPECT_THAT(code, HasSubstr("declined: @early is passed a value"));
  EXPECT_THAT(code, Not(HasSubstr("1.234")));
  EXPECT_THAT(code, Not(HasSubstr("@unused")));
  EXPECT_EQ(run(), 2);
}

TEST_F(Variants, WrongCodeIsAnError) {
  add("mine", 0, emits("func.func @variant() {\n oops }"));
  EXPECT_THAT(tiles(), HasSubstr("the code of variant 'mine' is not valid\nline 2:"));
  add("mine", 0, emits("func.func @variant() { return }"));
  EXPECT_THAT(tiles(), HasSubstr("needs a func.func @variant of type"));
  add("mine", 0, emits(fillWithExtra("later")));
  EXPECT_THAT(tiles(), HasSubstr(R"(has runs = "later")"));
  EXPECT_THAT(add("mine", 0, emits(""), nullptr, "tile.fil"),
              HasSubstr("did you mean 'tile.fill'"));
}

TEST_F(Variants, AreNotAskedOnceTheirSessionIsDestroyed) {
  add("mine", 0, [](heddle_dispatch *) { ADD_FAILURE() << "a callback ran"; });
  heddle_session_destroy(std::exchange(session, nullptr));
  EXPECT_THAT(tiles(), HasSubstr("whose session has been destroyed"));
}

TEST_F(Variants, HaveToCoverAKindOfTheirOwn) {
  auto dispatch = [&](const char *kind) {
    heddle_module *result = nullptr;
    std::string message = failure(heddle_module_dispatch(module, kind, &result));
    heddle_module_destroy(result);
    return message;
  };
  EXPECT_THAT(dispatch("trn"), HasSubstr("no variant was added"));
  EXPECT_THAT(dispatch("nvidia"), HasSubstr("is built in"));
  add("never", 3, [](heddle_dispatch *op) { heddle_dispatch_decline(op, "not today"); }, "trn");
  EXPECT_EQ(dispatch("trn"),
            "no variant of tile.fill fits on trn\nnever (priority 3): declined: not today");
  EXPECT_EQ(run(), 2);
}

} // namespace
