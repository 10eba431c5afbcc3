// Name look-up. No query leaves the machine: getaddrinfo() reaches slow_resolver.cpp, and real
// look-ups are confined to /etc/hosts.
#include "blocking.hpp"

#include <netdb.h>
#include <nss.h>

#include <atomic>

using namespace blocking;

extern std::atomic<int> resolver_ticks;

namespace {

std::string describe(const hostent* host) {
  if (host == nullptr) return "none";
  std::string text = host->h_name;
  for (char** alias = host->h_aliases; *alias != nullptr; ++alias) text.append(" ").append(*alias);
  for (char** each = host->h_addr_list; *each != nullptr; ++each) {
    text.append(*each, static_cast<std::size_t>(host->h_length));
  }
  return text;
}

std::string every_look_up() {
  const Address loopback = *Address::parse("127.0.0.1", 80);
  const in_addr number{htonl(INADDR_LOOPBACK)};
  std::string text = describe(::gethostbyname("localhost"));
  text += describe(::gethostbyname2("localhost", AF_INET));
  text += describe(::gethostbyaddr(&number, sizeof number, AF_INET));

  alignas(8) std::array<char, 1024> buffer{};
  hostent entry{};
  hostent* found = nullptr;
  int error = 0;
  for (const std::size_t size : {16, 1000}) {
    text +=
        std::to_string(::gethostbyname_r("localhost", &entry, buffer.data(), size, &found, &error));
    text += describe(found);
  }
  std::array<char, 16> service{};
  text += std::to_string(::getnameinfo(loopback.data(), loopback.size(), buffer.data(), 1024,
                                       service.data(), 16, NI_NUMERICSERV));
  text.append(buffer.data()).append(service.data());

  addrinfo* list = nullptr;
  text += std::to_string(::getaddrinfo("unknown.test", nullptr, nullptr, &list));
  addrinfo hints{};
  hints.ai_family = AF_INET;
  const std::string port = "80";
  REQUIRE(::getaddrinfo("localhost", port.c_str(), &hints, &list) == 0);
  text.append(reinterpret_cast<const char*>(list->ai_addr), list->ai_addrlen);
  ::freeaddrinfo(list);
  return text;
}

}  // namespace

TEST_CASE("a ticker goes on beside a slow look-up") {
  for (const bool cancelled : {false, true}) {
    resolver_ticks = 0;
    on_one_worker([&] {
      auto asker = start_hooked([&] {
        addrinfo* list = nullptr;
        const int status = ::getaddrinfo("slow.test", "80", nullptr, &list);
        CHECK((status == EAI_SYSTEM ? errno : status) == (cancelled ? ECANCELED : 0));
        if (status == 0) ::freeaddrinfo(list);
      });
      for (int tick = 0; tick < 3; ++tick) {
        co::sleep_for(1ms);
        if (cancelled) asker.cancel();
        ++resolver_ticks;
      }
      asker.join();
    });
  }
}

TEST_CASE("look-ups give what they give a thread, though the caller's stack is copied away") {
  REQUIRE(::__nss_configure_lookup("hosts", "files") == 0);
  const std::string expected = every_look_up();
  CHECK(expected.find("localhost") != std::string::npos);
  run({}, [&] {
    const co::SpawnOptions options{.shared_stacks = co::SharedStacks(1)};
    auto first = start_hooked(options, [&] { CHECK(every_look_up() == expected); });
    auto second = start_hooked(options, [&] { CHECK(every_look_up() == expected); });
    first.join(), second.join();
  });
}
