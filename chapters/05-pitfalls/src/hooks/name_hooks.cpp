// The hooks that look names up.
//
// The resolver reads files and sockets by inner routes that no hook sees, so the whole call goes to
// another thread. The caller may be on a shared stack, where its arguments are not at their
// addresses while it waits. So that thread gets copies, and the results are copied back.
#include "suspender.hpp"

#include <corobook/detail/error.hpp>
#include <corobook/local.hpp>

#include <arpa/inet.h>
#include <dlfcn.h>
#include <gnu/lib-names.h>

#include <clocale>
#include <cstring>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

// With -static, a second strong getaddrinfo() would be an error, so ours gives way. It cannot where
// Clang links a sanitizer in, whose own weak definitions would then win.
#if defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define COROBOOK_NAME_HOOK COROBOOK_HOOK
#endif
#endif
#ifndef COROBOOK_NAME_HOOK
#define COROBOOK_NAME_HOOK COROBOOK_HOOK [[gnu::weak]]
#endif

namespace corobook::hooks {

const char name_hooks = 0;

namespace {

// A static program has no next definition, so it loads the shared C library, as its resolver would.
// That copy is not told of the program's threads: they take turns, and each sets its locale first.
void* borrow(const char* name) {
  static void* const library = ::dlopen(LIBC_SO, RTLD_LAZY);
  void* found = library != nullptr ? ::dlsym(library, name) : nullptr;
  if (found == nullptr) detail::fatal(std::string("cannot load the C library's ") + name);
  return found;
}

std::mutex borrowing;

// The C library's own function, looked up when it is first needed.
template <class Function>
class Next {
 public:
  explicit Next(const char* name)
      : name_(name), function_(reinterpret_cast<Function*>(find_next(name))) {}

  [[nodiscard]] bool is_borrowed() const noexcept { return function_ == nullptr; }

  auto operator()(auto... arguments) const {
    if (!is_borrowed()) return function_(arguments...);
    const std::lock_guard lock(borrowing);
    reinterpret_cast<decltype(&::uselocale)>(borrow("uselocale"))(LC_GLOBAL_LOCALE);
    return reinterpret_cast<Function*>(borrow(name_))(arguments...);
  }

 private:
  const char* name_;
  Function* function_;
};

// A copy of a string that may be null.
class Text {
 public:
  explicit Text(const char* text) {
    if (text != nullptr) copy_ = text;
  }
  [[nodiscard]] const char* get() const noexcept { return copy_ ? copy_->c_str() : nullptr; }

 private:
  std::optional<std::string> copy_;
};

// Has another thread make `call`, and gives its status with its errno.
template <class Call>
int elsewhere(Suspender& suspender, Call call, int& error) {
  const auto outcome = std::make_shared<std::pair<int, int>>();
  suspender.offload([outcome, call = std::move(call)] {
    errno = 0;
    outcome->first = call();
    outcome->second = errno;
  });
  error = outcome->second;
  return outcome->first;
}

// answer(), for the calls that return an EAI_ status. `body` takes the place for errno.
template <class Body>
int answer_with_status(Body body) {
  int status = 0;
  int error = 0;
  if (answer<int>([&] { return status = body(error), 0; }) < 0) return EAI_SYSTEM;
  if (status == EAI_SYSTEM) errno = error;
  return status;
}

bool is_numeric(const char* host) {
  in6_addr address{};
  return ::inet_pton(AF_INET, host, &address) == 1 || ::inet_pton(AF_INET6, host, &address) == 1;
}

// Frees the list unless the caller lives to take it.
struct Addresses {
  ~Addresses() {
    if (list != nullptr) ::freeaddrinfo(list);
  }
  addrinfo* list = nullptr;
};

// What the gethostby* calls fill in.
struct Host {
  hostent entry{};
  std::vector<char> buffer;
  hostent* found = nullptr;
  int error = 0;
};

// Copies `host` to the caller's `entry` and to `buffer`, where its pointers must then point.
void move_host(const Host& host, hostent& entry, char* buffer) {
  std::memcpy(buffer, host.buffer.data(), host.buffer.size());
  const auto move = [&]<class T>(T*& pointer) {
    const auto offset = reinterpret_cast<std::uintptr_t>(pointer) -
                        reinterpret_cast<std::uintptr_t>(host.buffer.data());
    if (offset < host.buffer.size()) pointer = reinterpret_cast<T*>(buffer + offset);
  };
  entry = host.entry;
  move(entry.h_name);
  for (char*** list : {&entry.h_aliases, &entry.h_addr_list}) {
    move(*list);
    for (char** each = *list; each != nullptr && *each != nullptr; ++each) move(*each);
  }
}

// `look_up` is a gethostby*_r call, less its first arguments.
template <class LookUp>
int find_host(Suspender& suspender, LookUp look_up, hostent* entry, char* buffer, size_t size,
              hostent** found, int* host_error) {
  *found = nullptr;
  *host_error = NETDB_INTERNAL;
  void* aligned = buffer;
  if (std::align(alignof(char*), 1, aligned, size) == nullptr) return errno = ERANGE;
  int status = 0;
  const int failed = answer<int>([&] {
    const auto host = std::make_shared<Host>();
    host->buffer.resize(size);
    int error = 0;
    const auto call = [host, look_up] {
      return look_up(&host->entry, host->buffer.data(), host->buffer.size(), &host->found,
                     &host->error);
    };
    status = elsewhere(suspender, call, error);
    *host_error = host->error;
    if (host->found != nullptr) move_host(*host, *(*found = entry), static_cast<char*>(aligned));
    return -status;
  });
  return failed != 0 ? errno : 0;
}

// The old calls return a static buffer. Each coroutine gets its own, as others run meanwhile.
template <class LookUp>
hostent* find_own_host(LookUp look_up) {
  static const auto& hosts = *new Local<Host>;
  hostent* found = nullptr;
  int error = NETDB_INTERNAL;
  answer<int>([&] {
    Host& host = *hosts;
    for (size_t size = 1024;; size *= 2) {
      std::vector<char> buffer(size);  // The name asked for may be in the old one.
      const int status = look_up(&host.entry, buffer.data(), size, &found, &error);
      if (status == ERANGE) continue;
      host.buffer = std::move(buffer);
      return -status;
    }
  });
  if (found == nullptr) h_errno = error;
  return found;
}

}  // namespace
}  // namespace corobook::hooks

using namespace corobook::hooks;

COROBOOK_NAME_HOOK int getaddrinfo(const char* host, const char* service, const addrinfo* hints,
                                   addrinfo** list) {
  static const Next<decltype(getaddrinfo)> next("getaddrinfo");
  Suspender* suspender = active_suspender();
  if (suspender == nullptr || host == nullptr || is_numeric(host)) {
    return next(host, service, hints, list);
  }
  return answer_with_status([&](int& error) {
    const auto found = std::make_shared<Addresses>();
    const auto call = [found, host = Text(host), service = Text(service), hinted = hints != nullptr,
                       hints = hints != nullptr ? *hints : addrinfo{}] {
      return next(host.get(), service.get(), hinted ? &hints : nullptr, &found->list);
    };
    const int status = elsewhere(*suspender, call, error);
    if (status == 0) *list = std::exchange(found->list, nullptr);
    return status;
  });
}

COROBOOK_NAME_HOOK int getnameinfo(const sockaddr* address, socklen_t size, char* host,
                                   socklen_t host_size, char* service, socklen_t service_size,
                                   int flags) {
  static const Next<decltype(getnameinfo)> next("getnameinfo");
  Suspender* suspender = active_suspender();
  if (suspender == nullptr || address == nullptr || size > sizeof(sockaddr_storage) ||
      host == nullptr || host_size == 0 || (flags & NI_NUMERICHOST) != 0) {
    return next(address, size, host, host_size, service, service_size, flags);
  }
  if (service == nullptr) service_size = 0;
  return answer_with_status([&](int& error) {
    sockaddr_storage copy{};
    std::memcpy(&copy, address, size);
    const auto names = std::make_shared<std::string>(size_t{host_size} + service_size, '\0');
    const auto call = [=] {
      return next(reinterpret_cast<const sockaddr*>(&copy), size, names->data(), host_size,
                  names->data() + host_size, service_size, flags);
    };
    const int status = elsewhere(*suspender, call, error);
    if (status == 0) names->copy(host, std::strlen(names->data()) + 1);
    if (status == 0 && service_size > 0) {
      names->copy(service, std::strlen(names->data() + host_size) + 1, host_size);
    }
    return status;
  });
}

COROBOOK_NAME_HOOK int gethostbyname_r(const char* name, hostent* entry, char* buffer, size_t size,
                                       hostent** found, int* error) {
  static const Next<decltype(gethostbyname_r)> next("gethostbyname_r");
  Suspender* suspender = active_suspender();
  if (suspender == nullptr) return next(name, entry, buffer, size, found, error);
  const auto look_up = [name = Text(name)](auto... rest) { return next(name.get(), rest...); };
  return find_host(*suspender, look_up, entry, buffer, size, found, error);
}

COROBOOK_NAME_HOOK int gethostbyname2_r(const char* name, int family, hostent* entry, char* buffer,
                                        size_t size, hostent** found, int* error) {
  static const Next<decltype(gethostbyname2_r)> next("gethostbyname2_r");
  Suspender* suspender = active_suspender();
  if (suspender == nullptr) return next(name, family, entry, buffer, size, found, error);
  const auto look_up = [name = Text(name), family](auto... rest) {
    return next(name.get(), family, rest...);
  };
  return find_host(*suspender, look_up, entry, buffer, size, found, error);
}

COROBOOK_NAME_HOOK int gethostbyaddr_r(const void* address, socklen_t length, int family,
                                       hostent* entry, char* buffer, size_t size, hostent** found,
                                       int* error) {
  static const Next<decltype(gethostbyaddr_r)> next("gethostbyaddr_r");
  Suspender* suspender = active_suspender();
  if (suspender == nullptr || length > sizeof(in6_addr)) {
    return next(address, length, family, entry, buffer, size, found, error);
  }
  in6_addr copy{};
  std::memcpy(&copy, address, length);
  const auto look_up = [=](auto... rest) { return next(&copy, length, family, rest...); };
  return find_host(*suspender, look_up, entry, buffer, size, found, error);
}

COROBOOK_NAME_HOOK hostent* gethostbyname(const char* name) {
  static const Next<decltype(gethostbyname)> next("gethostbyname");
  if (active_suspender() == nullptr && !next.is_borrowed()) return next(name);
  return find_own_host([&](auto... rest) { return gethostbyname_r(name, rest...); });
}

COROBOOK_NAME_HOOK hostent* gethostbyname2(const char* name, int family) {
  static const Next<decltype(gethostbyname2)> next("gethostbyname2");
  if (active_suspender() == nullptr && !next.is_borrowed()) return next(name, family);
  return find_own_host([&](auto... rest) { return gethostbyname2_r(name, family, rest...); });
}

COROBOOK_NAME_HOOK hostent* gethostbyaddr(const void* address, socklen_t length, int family) {
  static const Next<decltype(gethostbyaddr)> next("gethostbyaddr");
  if (active_suspender() == nullptr && !next.is_borrowed()) return next(address, length, family);
  return find_own_host(
      [&](auto... rest) { return gethostbyaddr_r(address, length, family, rest...); });
}
