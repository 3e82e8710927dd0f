// A request is a struct that names the type of its reply. Both ends compile against it:
//
//     struct Print { using Reply = std::string; Program program; std::string symbol; };
//
//     std::string text = session.compile(request::Print{module.program(), "main"});
//     const Handler print([](const request::Print &request) { return ...; });
#pragma once

#include "support/Wire.h"

#include <functional>
#include <typeinfo>

namespace heddle {

/// The reply of a request that only has an effect.
struct Done {};

/// A request of any type.
struct Message {
  std::string type, bytes;

  static Message of(const auto &request) { return {typeid(request).name(), wire::encode(request)}; }
};

/// A handler takes the `Context`, and then its request.
template <typename... Context>
class Handlers {
public:
  template <typename Function>
  void add(Function handler) {
    addTyped(std::function(std::move(handler)));
  }

  /// The reply's bytes.
  std::string answer(Context... context, const Message &message) const {
    auto found = byType.find(message.type);
    wire::require(found != byType.end());
    return found->second(context..., message.bytes);
  }

private:
  template <typename Result, typename... Parameters>
  void addTyped(std::function<Result(Parameters...)> handler) {
    using Request =
        std::decay_t<std::tuple_element_t<sizeof...(Context), std::tuple<Parameters...>>>;
    byType[typeid(Request).name()] = [handler](Context... context, std::string_view bytes) {
      typename Request::Reply reply = handler(context..., wire::decode<Request>(bytes));
      return wire::encode(reply);
    };
  }

  std::map<std::string, std::function<std::string(Context..., std::string_view)>> byType;
};

} // namespace heddle
