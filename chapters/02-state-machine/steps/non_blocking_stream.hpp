// A socket whose reads and writes never wait.
#pragma once

#include "next.hpp"

#include <corobook/detail/descriptor.hpp>

#include <sys/socket.h>

#include <cerrno>
#include <cstddef>
#include <span>
#include <utility>

namespace book {

// `Socket` owns a non-blocking descriptor, and its get() gives the number.
template <class Socket = corobook::detail::Descriptor>
class NonBlockingStream {
 public:
  explicit NonBlockingStream(Socket socket) : socket_(std::move(socket)) {}

  Transfer try_read(std::span<std::byte> buffer) {
    return transfer(::recv(socket_.get(), buffer.data(), buffer.size(), 0));
  }

  Transfer try_write(std::span<const std::byte> bytes) {
    return transfer(::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL));
  }

  [[nodiscard]] Socket& socket() { return socket_; }

 private:
  // A call that never sleeps is never interrupted, so there is no EINTR to retry.
  static Transfer transfer(ssize_t result) {
    if (result >= 0) return static_cast<std::size_t>(result);
    if (errno == EAGAIN) return would_block;
    return 0;  // A reset or another error: either way the connection is over.
  }

  Socket socket_;
};

}  // namespace book
