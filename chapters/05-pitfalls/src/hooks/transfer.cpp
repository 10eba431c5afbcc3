#include "transfer.hpp"

#include "blocking_call.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <climits>
#include <vector>

namespace corobook::hooks {
namespace {

size_t size_of(std::span<const iovec> pieces) {
  size_t size = 0;
  for (const iovec& piece : pieces) size += piece.iov_len;
  return size;
}

std::span<const iovec> pieces_of(const msghdr& message) {
  return {message.msg_iov, message.msg_iovlen};
}

// Goes on with a call that has moved `done` bytes of `pieces`, until it has moved them all. As in
// the kernel, an error after the first byte only makes the count short.
template <class Attempt>
long finish(BlockingCall& call, std::span<const iovec> pieces, long done, Attempt attempt) {
  auto skip = static_cast<size_t>(done);
  for (iovec rest : pieces) {
    while (skip < rest.iov_len) {
      rest = {static_cast<char*>(rest.iov_base) + skip, rest.iov_len - skip};
      call.note_progress();
      const long moved = call.repeat([&] { return attempt(rest); });
      if (moved <= 0) return done > 0 ? done : moved;
      done += moved;
      skip = static_cast<size_t>(moved);
    }
    skip -= rest.iov_len;
  }
  return done;
}

// A socket reports a reset once. After a short count, that report belongs to the next call.
bool is_reset(int fd) { return events_now(fd, 0) == (POLLERR | POLLHUP); }

bool has_bytes(int fd) {
  int count = 0;
  return ::ioctl(fd, FIONREAD, &count) == 0 && count > 0;
}

bool carries_descriptors(msghdr& message) {
  for (cmsghdr* each = CMSG_FIRSTHDR(&message); each; each = CMSG_NXTHDR(&message, each)) {
    if (each->cmsg_level == SOL_SOCKET && each->cmsg_type == SCM_RIGHTS) return true;
  }
  return false;
}

// MSG_WAITALL with MSG_PEEK. Each look starts again from the first byte.
long peek_at_all(BlockingCall& call, int fd, msghdr& message, int flags, size_t control_size) {
  long seen = 0;
  const long result = call.repeat([&]() -> long {
    const bool ended = events_now(fd, POLLRDHUP) != 0;
    message.msg_controllen = control_size;
    seen = result_of(libc::recvmsg(fd, &message, flags));
    const bool is_short = seen > 0 && static_cast<size_t>(seen) < size_of(pieces_of(message));
    return is_short && !ended ? -EAGAIN : seen;
  });
  return seen > 0 ? seen : result;
}

// MSG_WAITALL, after the first bytes. Descriptors that come with some bytes end the call there.
long receive_rest(BlockingCall& call, int fd, msghdr& message, int flags, size_t control_size,
                  long done) {
  return finish(call, pieces_of(message), done, [&](const iovec& rest) -> long {
    if (carries_descriptors(message) || (is_reset(fd) && !has_bytes(fd))) return 0;
    msghdr part = message_of({&rest, 1});
    part.msg_control = message.msg_control;
    part.msg_controllen = control_size;
    const long count = result_of(libc::recvmsg(fd, &part, flags));
    if (count > 0) message.msg_flags |= part.msg_flags;
    if (count > 0 && part.msg_controllen > 0) message.msg_controllen = part.msg_controllen;
    return count;
  });
}

// Whether a call on `fd` could wait for a peer. One on a file cannot, nor can one that must fail.
bool can_wait(int fd, struct stat& file, int wrong_mode) {
  if (::fstat(fd, &file) != 0) return false;
  if (S_ISREG(file.st_mode) || S_ISDIR(file.st_mode) || S_ISBLK(file.st_mode)) return false;
  const int flags = ::fcntl(fd, F_GETFL);
  return (flags & (O_NONBLOCK | O_PATH)) == 0 && (flags & O_ACCMODE) != wrong_mode;
}

template <class Call>
long if_ready(int fd, const struct stat& file, short event, Call call) {
  const Turnstile turnstile(file);
  return turnstile.passed() && events_now(fd, event) != 0 ? result_of(call()) : -EAGAIN;
}

}  // namespace

long receive_message(Suspender& suspender, int fd, msghdr& message, int flags) {
  BlockingCall call(suspender, fd, POLLIN, suspender.default_timeout());
  const size_t control_size = message.msg_controllen;
  flags |= MSG_DONTWAIT;
  const long count = call.repeat([&] { return result_of(libc::recvmsg(fd, &message, flags)); });

  const bool wants_more = (flags & MSG_WAITALL) != 0 && count > 0 &&
                          static_cast<size_t>(count) < size_of(pieces_of(message));
  if (!wants_more || socket_option(fd, SO_TYPE) != SOCK_STREAM) return count;
  if ((flags & MSG_PEEK) != 0) return peek_at_all(call, fd, message, flags, control_size);
  return receive_rest(call, fd, message, flags, control_size, count);
}

long send_message(Suspender& suspender, int fd, const msghdr& message, int flags) {
  BlockingCall call(suspender, fd, POLLOUT, suspender.default_timeout());
  flags |= MSG_DONTWAIT;
  const long count = call.repeat([&] { return result_of(libc::sendmsg(fd, &message, flags)); });
  if (count <= 0) return count;
  return finish(call, pieces_of(message), count, [&](const iovec& rest) -> long {
    if (is_reset(fd)) return 0;
    return result_of(libc::send(fd, rest.iov_base, rest.iov_len, flags | MSG_NOSIGNAL));
  });
}

long read_pieces(Suspender& suspender, int fd, std::span<const iovec> pieces) {
  const auto plain = [&] {
    return libc::readv(fd, pieces.data(), static_cast<int>(pieces.size()));
  };
  if (size_of(pieces) == 0) return result_of(plain());  // recvmsg() would take a datagram.
  msghdr message = message_of(pieces);
  const long count = receive_message(suspender, fd, message, 0);
  if (count != -ENOTSOCK) return count;

  struct stat file {};
  if (!can_wait(fd, file, O_WRONLY)) return result_of(plain());
  return BlockingCall(suspender, fd, POLLIN).repeat([&] {
    return if_ready(fd, file, POLLIN, plain);
  });
}

long write_pieces(Suspender& suspender, int fd, std::span<const iovec> pieces) {
  const long count = send_message(suspender, fd, message_of(pieces), 0);
  if (count != -ENOTSOCK) return count;

  const auto plain = [&] {
    return libc::writev(fd, pieces.data(), static_cast<int>(pieces.size()));
  };
  struct stat file {};
  if (!can_wait(fd, file, O_RDONLY)) return result_of(plain());
  BlockingCall call(suspender, fd, POLLOUT);
  if (!S_ISFIFO(file.st_mode) || size_of(pieces) <= PIPE_BUF) {
    return call.repeat([&] { return if_ready(fd, file, POLLOUT, plain); });
  }
  // A pipe that is ready has room for PIPE_BUF bytes, and perhaps no more.
  return finish(call, pieces, 0, [&](const iovec& rest) {
    const size_t size = std::min<size_t>(rest.iov_len, PIPE_BUF);
    return if_ready(fd, file, POLLOUT, [&] { return libc::write(fd, rest.iov_base, size); });
  });
}

// sendfile() has no MSG_DONTWAIT, so for a blocking peer the bytes take the long way round.
long send_file(Suspender& suspender, int to, int from, off_t* offset, size_t count) {
  struct stat file {};
  const off_t start = offset != nullptr ? *offset : ::lseek(from, 0, SEEK_CUR);
  if (start < 0 || !can_wait(to, file, O_RDONLY) || ::fstat(from, &file) != 0 ||
      !S_ISREG(file.st_mode)) {
    return result_of(libc::sendfile(to, from, offset, count));
  }
  std::vector<char> buffer(std::min<size_t>(count, 65536));
  long done = 0;
  long moved = 0;
  while (static_cast<size_t>(done) < count) {
    const size_t size = std::min(buffer.size(), count - static_cast<size_t>(done));
    moved = result_of(::pread(from, buffer.data(), size, start + done));
    if (moved <= 0) break;
    const iovec piece{buffer.data(), static_cast<size_t>(moved)};
    moved = write_pieces(suspender, to, {&piece, 1});
    done += std::max(moved, 0L);
    if (moved != static_cast<long>(piece.iov_len)) break;
  }
  if (offset != nullptr) *offset = start + done;
  if (offset == nullptr) ::lseek(from, start + done, SEEK_SET);
  return done > 0 ? done : moved;
}

}  // namespace corobook::hooks
