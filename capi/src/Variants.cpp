// The caller's side of its own variants. A worker gets their list with each request, and asks back
// for every attempt.

#include "Handles.h"
#include "strings/Text.h"

#include <list>

using namespace heddle;
using namespace heddle::capi;

struct heddle_dispatch {
  Json facts;
  /// What heddle_dispatch_fact has handed out.
  std::list<std::string> lent;
  std::vector<std::string> unmet;
  std::optional<std::string> refusal, failure;
  std::string code;

  const Json *find(const char *pointer) const {
    Json::json_pointer path(&required(pointer, "pointer"));
    return facts.contains(path) ? &facts.at(path) : nullptr;
  }
};

namespace {

/// Answers a session's questions. Only the callbacks of its entries are still valid.
struct Attempts {
  const Session *session;
  std::vector<heddle_variant> variants;

  Json operator()(const Json &question) const {
    const heddle_variant &variant = variants.at(question.at("variant"));
    heddle_dispatch dispatch{Json::parse(question.at("facts").get<std::string>())};
    Callback callback(session);
    if (variant.check)
      variant.check(variant.context, &dispatch);
    if (dispatch.unmet.empty() && !dispatch.refusal && !dispatch.failure)
      variant.generate(variant.context, &dispatch);
    if (dispatch.failure)
      throw Error(Code::Argument, "a variant of yours failed: " + *dispatch.failure);
    if (!dispatch.unmet.empty())
      return {{"objection", "needs that " + join(dispatch.unmet, ", and that ")}};
    if (dispatch.refusal)
      return {{"objection", "declined: " + *dispatch.refusal}};
    return {{"code", dispatch.code}};
  }
};

/// For the functions that cannot report a failure: a bad argument gives `fallback`.
template <typename Result, typename Body>
Result orElse(Result fallback, Body &&body) noexcept {
  heddle_error_destroy(guarded([&] { fallback = body(); }));
  return fallback;
}

} // namespace

heddle_error *heddle_session_add_variant(heddle_session *session, const heddle_variant *variant) {
  return guarded([&] {
    Session &owner = enter(session, "session");
    heddle_variant given = withDefaults(&required(variant, "variant"));
    if (!given.generate || orEmpty(given.name).empty())
      throw Error(Code::Argument, "a variant needs a name and a generate function");
    std::vector<std::string> ops;
    for (const Json &known : owner.compile("variants", Json::object()))
      ops.push_back(known.at("op"));
    if (std::string op(orEmpty(given.op)); !std::ranges::count(ops, op))
      throw Error(Code::UnknownName,
                  concat("'", op, "' is not a tile op that has variants", didYouMean(op, ops)));

    if (!owner.onQuestion)
      owner.onQuestion = Attempts{&owner};
    std::vector<heddle_variant> &callbacks = owner.onQuestion.target<Attempts>()->variants;
    Json entry{{"op", given.op},
               {"name", given.name},
               {"kind", orEmpty(given.target_kind)},
               {"priority", given.priority},
               {"number", callbacks.size()}};
    callbacks.push_back(given);
    owner.extensions["variants"][concat(given.op, " ", entry["kind"].dump(), " ", given.name)] =
        entry;
  });
}

const char *heddle_dispatch_fact(heddle_dispatch *dispatch, const char *pointer) {
  return orElse<const char *>(nullptr, [&]() -> const char * {
    const Json *fact = required(dispatch, "dispatch").find(pointer);
    if (!fact)
      return nullptr;
    return dispatch->lent.emplace_back(fact->is_string() ? fact->get<std::string>() : fact->dump())
        .c_str();
  });
}

int64_t heddle_dispatch_number(const heddle_dispatch *dispatch, const char *pointer,
                               int64_t otherwise) {
  return orElse(otherwise, [&]() -> int64_t {
    const Json *fact = required(dispatch, "dispatch").find(pointer);
    return !fact ? otherwise : fact->is_boolean() ? fact->get<bool>() : fact->get<int64_t>();
  });
}

int heddle_dispatch_require(heddle_dispatch *dispatch, const char *name, int holds) {
  if (dispatch && !holds)
    dispatch->unmet.emplace_back(orEmpty(name));
  return holds;
}

void heddle_dispatch_emit(heddle_dispatch *dispatch, const char *text) {
  if (dispatch)
    dispatch->code += orEmpty(text);
}

void heddle_dispatch_decline(heddle_dispatch *dispatch, const char *reason) {
  if (dispatch)
    dispatch->refusal = orEmpty(reason);
}

void heddle_dispatch_fail(heddle_dispatch *dispatch, const char *message) {
  if (dispatch)
    dispatch->failure = orEmpty(message);
}
