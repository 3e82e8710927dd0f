// `heddle explain` and `heddle list`.
#include "catalogue/Topics.h"
#include "support/Strings.h"
#include "support/Terminal.h"

namespace repl {
namespace {

Question questionOf(Invocation &invocation, std::string topic) {
  return {std::move(topic), invocation.flags, [&invocation] { return invocation.session(); }};
}

const SubcommandRegistration explaining({
    .name = "explain",
    .operands = "THING",
    .summary = "an intrinsic, layout, target, op, pass, attribute, type, code, or a file's configs",
    .flags = questionFlags(),
    .run =
        [](Invocation &invocation) {
          if (invocation.operands.empty())
            throw UsageError{"THING is missing"};
          explain(questionOf(invocation, join(invocation.operands, " ")));
        },
});

const SubcommandRegistration listing({
    .name = "list",
    .operands = "KIND",
    .summary = "intrinsics, targets, devices, passes, variants or codes",
    .run =
        [](Invocation &invocation) {
          Question question = questionOf(invocation, invocation.onlyOperand("KIND"));
          if (invocation.wantsJson())
            invocation.result = {{question.topic, listAsJson(question)}};
          else
            print(listAsText(question));
        },
});

} // namespace
} // namespace repl
