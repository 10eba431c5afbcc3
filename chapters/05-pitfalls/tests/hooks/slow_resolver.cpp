// A shared library that stands between the hooks and the C library, as a slow name server would.
// It knows one name, and passes on only those that need no server.
#include <dlfcn.h>
#include <netdb.h>

#include <atomic>
#include <cstring>
#include <thread>

// The name "slow.test" is resolved once this has reached 3.
std::atomic<int> resolver_ticks;

extern "C" int getaddrinfo(const char* host, const char* service, const addrinfo* hints,
                           addrinfo** list) {
  if (std::strcmp(host, "slow.test") == 0) {
    while (resolver_ticks < 3) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    host = "127.0.0.1";
  }
  if (std::strcmp(host, "127.0.0.1") != 0 && std::strcmp(host, "localhost") != 0) return EAI_NONAME;
  const auto next = reinterpret_cast<decltype(&getaddrinfo)>(::dlsym(RTLD_NEXT, "getaddrinfo"));
  return next(host, service, hints, list);
}
