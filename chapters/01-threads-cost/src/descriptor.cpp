#include <corobook/detail/descriptor.hpp>

#include <unistd.h>

#include <cerrno>

namespace corobook::detail {

void Descriptor::reset(int fd) noexcept {
  const int old = std::exchange(fd_, fd);
  if (old < 0 || old == fd) return;
  // Linux frees the number even when close() reports an error, so there is nothing to retry.
  const int saved_errno = errno;
  ::close(old);
  errno = saved_errno;
}

}  // namespace corobook::detail
