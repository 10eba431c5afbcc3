// A socket whose reads and writes wait by blocking the thread.
#pragma once

#include <corobook/detail/descriptor.hpp>
#include <corobook/detail/error.hpp>

#include <sys/socket.h>

#include <cerrno>
#include <cstddef>
#include <span>
#include <utility>

namespace book {

class BlockingStream {
 public:
  explicit BlockingStream(corobook::detail::Descriptor socket) : socket_(std::move(socket)) {}

  std::size_t read(std::span<std::byte> buffer) {
    for (;;) {
      const ssize_t count = ::recv(socket_.get(), buffer.data(), buffer.size(), 0);
      if (count >= 0) return static_cast<std::size_t>(count);
      throw_unless_interrupted("cannot read");
    }
  }

  void write_all(std::span<const std::byte> bytes) {
    while (!bytes.empty()) {
      const ssize_t count = ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
      if (count < 0) {
        throw_unless_interrupted("cannot write");
      } else {
        bytes = bytes.subspan(static_cast<std::size_t>(count));
      }
    }
  }

  // Ends a read or write that another thread is blocked in. close() would not.
  void shut_down() { ::shutdown(socket_.get(), SHUT_RDWR); }

 private:
  static void throw_unless_interrupted(const char* doing) {
    if (errno != EINTR) corobook::detail::throw_error(corobook::detail::last_error(), doing);
  }

  corobook::detail::Descriptor socket_;
};

}  // namespace book
