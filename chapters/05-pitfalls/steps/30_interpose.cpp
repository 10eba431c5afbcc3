// A hook in twenty lines: this program defines nanosleep(), and the standard library calls it.
#include <corobook/corobook.hpp>

#include <dlfcn.h>

#include <cstdio>
#include <ctime>
#include <thread>

namespace co = corobook;

static bool hooked = false;

extern "C" int nanosleep(const timespec* length, timespec* left) {
  static const auto original =
      reinterpret_cast<decltype(&nanosleep)>(dlsym(RTLD_NEXT, "nanosleep"));
  if (!hooked) return original(length, left);
  co::sleep_for(std::chrono::seconds(length->tv_sec) + std::chrono::nanoseconds(length->tv_nsec));
  return 0;
}

// Imagine that this is in a library whose source you do not have.
static void legacy_job(char name) {
  std::printf(" %c sleeps.", name);
  std::this_thread::sleep_for(std::chrono::milliseconds(name == 'A' ? 20 : 40));
  std::printf(" %c wakes.", name);
}

int main() {
  for (const bool setting : {false, true}) {
    hooked = setting;
    std::printf("hook %s", hooked ? "on: " : "off:");
    co::run([] {
      auto first = co::spawn([] { legacy_job('A'); });
      auto second = co::spawn([] { legacy_job('B'); });
      first.join();
      second.join();
    });
    std::printf("\n");
  }
}
