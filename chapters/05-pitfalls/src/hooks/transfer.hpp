// Reading and writing as a blocking descriptor does. Each function gives a result_of().
#pragma once

#include "suspender.hpp"

namespace corobook::hooks {

long receive_message(Suspender& suspender, int fd, msghdr& message, int flags);
long send_message(Suspender& suspender, int fd, const msghdr& message, int flags);

// For any kind of descriptor.
long read_pieces(Suspender& suspender, int fd, std::span<const iovec> pieces);
long write_pieces(Suspender& suspender, int fd, std::span<const iovec> pieces);

long send_file(Suspender& suspender, int to, int from, off_t* offset, size_t count);

// A message with no address and no control data.
inline msghdr message_of(std::span<const iovec> pieces) noexcept {
  msghdr message{};
  message.msg_iov = const_cast<iovec*>(pieces.data());
  message.msg_iovlen = pieces.size();
  return message;
}

}  // namespace corobook::hooks
