// Closing a descriptor twice closes somebody else's file. An owner makes that impossible.

#include <corobook/detail/descriptor.hpp>

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

namespace {

using corobook::detail::Descriptor;

int open_something() { return ::open("/dev/null", O_WRONLY | O_CLOEXEC); }

bool can_write(int log) {
  const bool written = ::write(log, "x", 1) == 1;
  std::printf("  writing to the log %s\n", written ? "works" : "FAILS");
  return written;
}

bool with_numbers() {
  const int connection = open_something();
  ::close(connection);
  const int log = open_something();
  std::printf("  the log got %s number\n", log == connection ? "the connection's" : "another");
  std::printf("  the second close returns %d\n", ::close(connection));
  return can_write(log);
}

bool with_owners() {
  Descriptor connection(open_something());
  connection.reset();
  const Descriptor log(open_something());
  connection.reset();
  return can_write(log.get());
}

}  // namespace

int main() {
  std::printf("with plain numbers\n");
  const bool numbers_work = with_numbers();
  std::printf("with owners\n");
  return with_owners() && !numbers_work ? 0 : 1;
}
