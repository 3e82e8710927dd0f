// The rules at the top of heddle.h.
#include <heddle/heddle.h>

#include <gmock/gmock.h>

#include <cmath>

namespace {

const std::string kProgram = R"(func.func @main() { vector.print str "hello\n" return })";

std::string codeOf(heddle_error *error) {
  std::string code = heddle_error_code(error);
  heddle_error_destroy(error);
  return code;
}

class Contract : public testing::Test {
protected:
  Contract() {
    heddle_session_options options{.size = sizeof options, .device = "cpu", .context = this};
    options.on_output = [](void *test, heddle_output, const char *, size_t) {
      static_cast<Contract *>(test)->onOutput();
    };
    EXPECT_EQ(codeOf(heddle_session_create(&options, &session)), "");
    EXPECT_EQ(codeOf(heddle_module_parse(session, kProgram.data(), kProgram.size(), {}, &module)),
              "");
    EXPECT_EQ(codeOf(heddle_function_create(module, "main", nullptr, &function)), "");
  }

  ~Contract() override {
    heddle_session_destroy(session);
    heddle_module_destroy(module);
    heddle_function_destroy(function);
  }

  std::string call(const heddle_call *how = nullptr) {
    return codeOf(heddle_function_call(function, how, nullptr));
  }

  std::function<void()> onOutput = [] {};
  heddle_session *session = nullptr;
  heddle_module *module = nullptr;
  heddle_function *function = nullptr;
};

TEST_F(Contract, AStructNeedsItsSize) {
  for (size_t size : {size_t(0), size_t(12), SIZE_MAX - 7}) {
    heddle_call forgetful{.size = size};
    EXPECT_EQ(call(&forgetful), "argument") << size;
  }
  heddle_call oldest{.size = sizeof(size_t), .argument_count = 99};
  EXPECT_EQ(call(&oldest), "");
}

TEST_F(Contract, FieldsOfLaterVersionsAreZeroOrRefused) {
  struct {
    heddle_call known;
    int64_t unknown;
  } later{{.size = sizeof later}};
  EXPECT_EQ(call(&later.known), "");
  later.unknown = 1;
  EXPECT_EQ(call(&later.known), "unsupported");

  struct {
    heddle_target_info known;
    int64_t unknown;
  } info{{.size = sizeof info}, -1};
  EXPECT_EQ(codeOf(heddle_target_describe(heddle_target_get(0), &info.known)), "");
  EXPECT_EQ(info.unknown, 0);
}

TEST_F(Contract, NumbersOutOfRangeAreErrors) {
  heddle_layout *layout = nullptr, *repeated = nullptr;
  ASSERT_EQ(codeOf(heddle_layout_parse("8x8", nullptr, &layout)), "");
  for (int wrong : {-1, 99}) {
    heddle_module *lowered = nullptr;
    heddle_text *text = nullptr;
    heddle_items *items = nullptr;
    heddle_explain_options options{.size = sizeof options, .format = heddle_format(wrong)};
    EXPECT_EQ(codeOf(heddle_module_lower(module, heddle_level(wrong), &lowered)), "argument");
    EXPECT_EQ(codeOf(heddle_layout_explain(layout, &options, &text)), "argument");
    EXPECT_EQ(codeOf(heddle_reference_find("memref", heddle_markup(wrong), &items)), "argument");
    EXPECT_EQ(codeOf(heddle_layout_repeat(layout, heddle_axis(wrong), 0, 2, &repeated)),
              "argument");
    EXPECT_EQ(heddle_layout_size(layout, heddle_axis(wrong)), 0);
  }
  heddle_layout_destroy(layout);
  for (double seconds : {-1.0, double(NAN)}) {
    heddle_call impatient{.size = sizeof impatient, .timeout_seconds = seconds};
    EXPECT_EQ(call(&impatient), "argument");
  }
}

TEST_F(Contract, ACallbackCannotUseItsOwnSession) {
  std::vector<std::string> codes;
  onOutput = [&] {
    heddle_session *other = nullptr;
    heddle_text *name = nullptr;
    heddle_array *array = nullptr;
    heddle_error_destroy(heddle_session_create(nullptr, &other));
    codes = {call(), codeOf(heddle_session_device(session, &name)),
             codeOf(heddle_array_create(other, "f32", 0, nullptr, &array))};
    heddle_array_destroy(array);
    heddle_session_destroy(other);
  };
  EXPECT_EQ(call(), "");
  EXPECT_THAT(codes, testing::ElementsAre("argument", "argument", ""));
  EXPECT_EQ(call(), "");
}

TEST_F(Contract, AFunctionThatOutlivesItsSessionPrintsToTheProcess) {
  onOutput = [] { ADD_FAILURE() << "a callback ran"; };
  heddle_session_destroy(std::exchange(session, nullptr));
  testing::internal::CaptureStdout();
  std::string code = call();
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "hello\n");
  EXPECT_EQ(code, "");
}

} // namespace
