// A socket that skips the calls which could only fail.
//
// Invariant: it answers `would_block` only when the descriptor's record says "drained", so a task
// that then waits is woken by the next edge and by nothing older.
#pragma once

#include "../../02-state-machine/steps/next.hpp"
#include "stackless_task.hpp"

#include <corobook/detail/error.hpp>

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <span>
#include <utility>

namespace book {

class WatchedStream {
 public:
  explicit WatchedStream(Descriptor socket) : socket_(std::move(socket)) {}

  Transfer try_read(std::span<std::byte> buffer) {
    IoRecord& record = *socket_.record();
    if (record.drained(Direction::read)) return would_block;
    const std::uint32_t edges = record.edges(Direction::read);
    const Transfer count = result_of(::recv(socket_.get(), buffer.data(), buffer.size(), 0));
    if (count == would_block || (*count < buffer.size() && record.trusts_short_reads())) {
      record.mark_drained(Direction::read, edges);
    }
    return count;
  }

  Transfer try_write(std::span<const std::byte> bytes) {
    IoRecord& record = *socket_.record();
    const std::uint32_t edges = record.edges(Direction::write);
    const Transfer count =
        result_of(::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL));
    if (count == would_block) record.mark_drained(Direction::write, edges);
    return count;
  }

  [[nodiscard]] const WatchedDescriptor& socket() const { return socket_; }

 private:
  // A call that cannot sleep cannot be interrupted, so any other error ends the stream.
  static Transfer result_of(ssize_t result) {
    if (result >= 0) return static_cast<std::size_t>(result);
    return errno == EAGAIN ? would_block : Transfer(0);
  }

  WatchedDescriptor socket_;
};

// Two connected non-blocking sockets, for experiments that need no network.
struct SocketPair {
  SocketPair() {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends.data()) != 0) {
      throw_error(last_error(), "cannot make a pair of sockets");
    }
    near.reset(ends[0]);
    far.reset(ends[1]);
  }

  // Makes `near` readable.
  void send(std::string_view text) const {
    if (::send(far.get(), text.data(), text.size(), MSG_NOSIGNAL) < 0) {
      throw_error(last_error(), "cannot send");
    }
  }

  Descriptor near;
  Descriptor far;
};

}  // namespace book
