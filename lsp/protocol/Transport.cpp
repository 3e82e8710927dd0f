#include "protocol/Transport.h"

#include "protocol/SocketOwner.h"

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/write.hpp>

#include <fcntl.h>
#include <iostream>

namespace asio = boost::asio;
using asio::ip::tcp;

namespace lsp {
namespace {

asio::io_context &context() {
  static asio::io_context instance;
  return instance;
}

/// An Asio stream is for one thread, so each direction has its own copy of the descriptor. The
/// copies are not inherited by workers, which would keep the client from seeing the end.
class Streams : public Connection {
public:
  Streams(int from, int to)
      : input(context(), fcntl(from, F_DUPFD_CLOEXEC, 0)),
        output(context(), fcntl(to, F_DUPFD_CLOEXEC, 0)) {}

  size_t read(std::span<char> buffer) override {
    boost::system::error_code error;
    size_t size = 0;
    do
      size = input.read_some(asio::buffer(buffer.data(), buffer.size()), error);
    while (error == asio::error::interrupted);
    return size;
  }

  void write(std::string_view bytes) override {
    boost::system::error_code ignored;
    asio::write(output, asio::buffer(bytes), ignored);
  }

private:
  asio::posix::stream_descriptor input, output;
};

} // namespace

std::unique_ptr<Connection> standardStreams() {
  return std::make_unique<Streams>(STDIN_FILENO, STDOUT_FILENO);
}

struct Listener::State {
  tcp::acceptor acceptor;
};

Listener::Listener(uint16_t port) {
  try {
    state = std::make_unique<State>(
        State{tcp::acceptor(context(), tcp::endpoint(asio::ip::address_v4::loopback(), port))});
  } catch (const boost::system::system_error &error) {
    throw std::runtime_error("cannot listen on port " + std::to_string(port) + ": " +
                             error.code().message());
  }
  fcntl(state->acceptor.native_handle(), F_SETFD, FD_CLOEXEC);
}

Listener::~Listener() = default;

uint16_t Listener::port() const { return state->acceptor.local_endpoint().port(); }

std::unique_ptr<Connection> Listener::accept() {
  tcp::socket socket = state->acceptor.accept();
  while (userAtOtherEnd(socket.native_handle()) != geteuid()) {
    std::cerr << "heddle-lsp: refused a connection that no process of yours holds\n";
    socket.close();
    socket = state->acceptor.accept();
  }
  boost::system::error_code ignored;
  ignored = socket.set_option(tcp::no_delay(true), ignored);
  return std::make_unique<Streams>(socket.native_handle(), socket.native_handle());
}

} // namespace lsp
