// A library that knows nothing of fibers. It is built with _FORTIFY_SOURCE and 64-bit offsets, so
// it calls __read_chk, sendfile64 and their like.
#include <poll.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

// Waits for a byte on `fd` in the way numbered `way`. The compiler cannot know that `one` is 1.
long wait_unaware(int way, int fd, unsigned one) {
  std::array<char, 4> bytes{};
  pollfd descriptor{fd, POLLIN, 0};
  switch (way) {
    case 0: return ::read(fd, bytes.data(), one);
    case 1: return ::recv(fd, bytes.data(), one, 0);
    case 2: return ::recvfrom(fd, bytes.data(), one, 0, nullptr, nullptr);
    case 3: return ::poll(&descriptor, one, -1);
    default: return ::ppoll(&descriptor, one, nullptr, nullptr);
  }
}

long send_unaware(int to, int from, size_t count) {
  off_t offset = 0;
  return ::sendfile(to, from, &offset, count);
}
