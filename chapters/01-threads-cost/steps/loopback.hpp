// A listener on a free loopback port, for experiments that are their own client.
#pragma once

#include "blocking_stream.hpp"

#include <corobook/detail/error.hpp>
#include <corobook/detail/socket.hpp>

#include <cstdint>
#include <system_error>
#include <utility>

namespace book {

class Loopback {
 public:
  [[nodiscard]] std::uint16_t port() const {
    return corobook::detail::Address::of_socket(socket_.get()).port();
  }

  // Blocks until there is a connection. Several threads may call it at once.
  [[nodiscard]] BlockingStream accept() const {
    std::error_code error;
    auto socket = corobook::detail::accept_from(socket_.get(), blocking, error);
    if (error) corobook::detail::throw_error(error, "cannot accept a connection");
    return BlockingStream(std::move(socket));
  }

 private:
  static constexpr auto blocking = corobook::detail::Blocking::yes;

  corobook::detail::Descriptor socket_ = corobook::detail::listen_on("127.0.0.1", 0, blocking);
};

}  // namespace book
