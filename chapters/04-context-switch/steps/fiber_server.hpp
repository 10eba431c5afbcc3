// The echo server with a fiber for each connection. The handler is chapter 01's, unchanged.
#pragma once

#include "../../01-threads-cost/steps/echo_handler.hpp"

#include <corobook/spawn.hpp>
#include <corobook/tcp.hpp>

#include <cstddef>
#include <cstdio>
#include <span>
#include <system_error>
#include <utility>

namespace book {

// A stream that gives up on a peer who keeps it waiting for longer than `patience`.
struct ImpatientStream {
  std::size_t read(std::span<std::byte> buffer) { return stream.read(buffer, patience); }
  void write_all(std::span<const std::byte> bytes) { stream.write_all(bytes, patience); }

  corobook::TcpStream stream;
  corobook::Timeout patience;
};

inline void start_handler(ImpatientStream connection) {
  corobook::spawn([stream = std::move(connection)]() mutable {
    try {
      echo(stream);
    } catch (const std::system_error&) {
      // A reset or a timeout ends this connection and is no concern of the others.
    }
  }).detach();
}

// Serves until somebody closes `listener`.
inline void serve_connections(corobook::TcpListener& listener, corobook::Timeout patience) {
  bool warned = false;
  for (;;) {
    std::error_code error;
    corobook::TcpStream stream = listener.accept(error);
    if (!listener.is_open()) return;
    if (error) throw std::system_error(error, "cannot accept a connection");
    try {
      start_handler({std::move(stream), patience});
    } catch (const std::system_error& no_stack) {
      if (!std::exchange(warned, true)) {
        std::fprintf(stderr, "refusing a connection: %s\n", no_stack.what());
      }
    }
  }
}

}  // namespace book
