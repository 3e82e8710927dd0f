// The caller's side of its own variants. A worker gets their list with each request, and asks back
// for every attempt.

#include "Handles.h"
#include "Reports.h"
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

tile::VariantAttempt attempt(const heddle_session &owner, const request::AttemptVariant &question) {
  const heddle_variant &variant = owner.callbacks.at(question.number);
  heddle_dispatch dispatch{Json::parse(question.facts)};
  Callback callback(owner.session.get());
  if (variant.check)
    variant.check(variant.context, &dispatch);
  if (dispatch.unmet.empty() && !dispatch.refusal && !dispatch.failure)
    variant.generate(variant.context, &dispatch);
  if (dispatch.failure)
    throw Error(Code::Argument, "a variant of yours failed: " + *dispatch.failure);
  if (!dispatch.unmet.empty())
    return {"needs that " + join(dispatch.unmet, ", and that ")};
  if (dispatch.refusal)
    return {"declined: " + *dispatch.refusal};
  return {.code = dispatch.code};
}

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
    for (const tile::VariantListing &known : owner.compile(request::ListVariants()))
      ops.push_back(known.op);
    if (std::string op(orEmpty(given.op)); !std::ranges::count(ops, op))
      throw Error(Code::UnknownName,
                  concat("'", op, "' is not a tile op that has variants", didYouMean(op, ops)));

    CallerVariant added{given.op, given.name, orEmpty(given.target_kind), given.priority,
                        session->callbacks.size()};
    session->callbacks.push_back(given);
    std::erase_if(owner.variants, [&](const CallerVariant &old) {
      return old.op == added.op && old.name == added.name && old.targetKind == added.targetKind;
    });
    owner.variants.push_back(added);
    owner.questions.add(
        [session](const request::AttemptVariant &question) { return attempt(*session, question); });
  });
}

heddle_error *heddle_session_add_dialects(heddle_session *session, const char *irdl,
                                          const char *file) {
  return guarded([&] {
    Session &owner = enter(session, "session");
    std::pair<std::string, std::string> added(&required(file, "file"), &required(irdl, "irdl"));
    auto before = owner.dialects;
    auto same = std::ranges::find_if(owner.dialects,
                                     [&](const auto &each) { return each.first == added.first; });
    (same == owner.dialects.end() ? owner.dialects.emplace_back() : *same) = added;
    try {
      owner.compile(request::LoadDialects());
    } catch (const Error &) {
      owner.dialects = before;
      throw;
    }
  });
}

heddle_error *heddle_session_add_target_kind(heddle_session *session,
                                             const heddle_target_kind *kind) {
  return guarded([&] {
    Session &owner = enter(session, "session");
    heddle_target_kind given = withDefaults(&required(kind, "kind"));
    if (orEmpty(given.name).empty() || given.lanes < 0 || given.lanes > 1024)
      throw Error(Code::Argument, "a target kind needs a name, and has at most 1024 lanes");
    std::vector<std::string> known{"thread", "warp", "warpgroup", "cta", "cluster"};
    ExternalKind added{.scopes = known};
    if (std::istringstream words(orEmpty(given.scopes)); given.scopes)
      added.scopes.assign(std::istream_iterator<std::string>(words), {});
    for (const std::string &scope : added.scopes)
      if (!std::ranges::count(known, scope))
        throw Error(Code::UnknownName,
                    concat("there is no scope '", scope, "'; there are ", join(known, ", ")));
    for (size_t index = 0; index < given.memory_count; ++index) {
      const heddle_target_memory &memory = (&required(given.memories, "memories"))[index];
      added.memories.push_back({&required(memory.name, "a memory's name"), orEmpty(memory.space),
                                std::max<int64_t>(memory.bytes, 0)});
    }
    added.name = given.name;
    added.lanes = std::max<int>(given.lanes, 1);
    owner.targetKinds[added.name] = added;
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
