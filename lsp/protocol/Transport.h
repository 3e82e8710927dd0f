// The byte streams that the server can speak on. Boost.Asio is used here and nowhere else.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

namespace lsp {

/// One thread may read while another writes.
class Connection {
public:
  virtual ~Connection() = default;

  /// Waits for some bytes. 0 means that no more will come.
  virtual size_t read(std::span<char> buffer) = 0;
  /// What cannot be delivered is dropped; the reader will see the end.
  virtual void write(std::string_view bytes) = 0;
};

std::unique_ptr<Connection> standardStreams();

/// On the loopback interface and for this process's user only, since a client can ask for programs
/// to be run.
class Listener {
public:
  /// Throws if the port cannot be had.
  explicit Listener(uint16_t port);
  ~Listener();

  uint16_t port() const;
  std::unique_ptr<Connection> accept();

private:
  struct State;
  std::unique_ptr<State> state;
};

} // namespace lsp
