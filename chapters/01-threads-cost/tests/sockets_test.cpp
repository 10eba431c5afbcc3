// This chapter's part of the runtime: descriptors, errors, addresses and listening sockets.

#include <common/child.hpp>
#include <common/client.hpp>
#include <common/machine.hpp>
#include <corobook/detail/descriptor.hpp>
#include <corobook/detail/error.hpp>
#include <corobook/detail/socket.hpp>

#include <doctest/doctest.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace {

using namespace corobook::detail;

Descriptor open_null() { return Descriptor(::open("/dev/null", O_RDONLY | O_CLOEXEC)); }
bool is_open(int fd) { return ::fcntl(fd, F_GETFD) >= 0; }
std::uint16_t port_of(const Descriptor& socket) { return Address::of_socket(socket.get()).port(); }

std::string why_not_listening(const std::string& host, std::uint16_t port) {
  try {
    listen_on(host, port, Blocking::yes);
  } catch (const std::system_error& error) {
    return error.what();
  }
  return "";
}

}  // namespace

TEST_CASE("a descriptor is closed once, by its last owner") {
  Descriptor first = open_null();
  const int number = first.get();
  REQUIRE(first);

  SUBCASE("moved") {
    {
      const Descriptor second(std::move(first));
      first = Descriptor();
      CHECK(is_open(number));
    }
    CHECK_FALSE(is_open(number));
  }
  SUBCASE("replaced") {
    first = open_null();
    CHECK_FALSE(is_open(number));
    CHECK(is_open(first.get()));
  }
  SUBCASE("moved onto itself") {
    Descriptor& same = first;
    first = std::move(same);
    CHECK(first.get() == number);
    CHECK(is_open(number));
  }
  SUBCASE("reset to the number that it has") {
    first.reset(number);
    CHECK(is_open(number));
  }
  SUBCASE("released") {
    const Descriptor second(first.release());
    CHECK_FALSE(first);
    first.reset();
    CHECK(is_open(number));
  }
  SUBCASE("reset twice, with the number reused in between") {
    first.reset();
    const Descriptor second = open_null();
    REQUIRE(second.get() == number);
    first.reset();
    CHECK(is_open(number));
  }
  SUBCASE("a close that fails leaves errno alone") {
    ::close(number);
    errno = EXDEV;
    first.reset();
    const int after = errno;
    CHECK(after == EXDEV);
  }
}

TEST_CASE("misuse throws, and a fatal error aborts, each with its message") {
  CHECK_THROWS_WITH_AS(throw_misuse("no"), "corobook: no", std::logic_error);
  const auto child = common::run_in_child([] { fatal(std::string_view("100% wrong!", 10)); });
  CHECK(child.signal == SIGABRT);
  CHECK(child.printed("corobook: 100% wrong\n"));
}

TEST_CASE("numeric addresses are parsed, and nothing else is") {
  const Address v4 = Address::parse("127.0.0.1", 7000).value();
  CHECK(v4.family() == AF_INET);
  CHECK(v4.port() == 7000);
  CHECK(v4.size() == sizeof(sockaddr_in));
  const Address v6 = Address::parse("::1", 65535).value();
  CHECK(v6.family() == AF_INET6);
  CHECK(v6.port() == 65535);
  CHECK(v6.size() == sizeof(sockaddr_in6));
  for (const char* host : {"", "localhost", "127.0.0", "127.0.0.256", " 127.0.0.1", "::1::"}) {
    CHECK_FALSE(Address::parse(host, 1).has_value());
  }
}

TEST_CASE("a host is never cut short at a null character") {
  const std::string host("127.0.0.1\0.example", 18);
  CHECK_FALSE(Address::parse(host, 1).has_value());
  std::error_code error;
  CHECK(Address::resolve(host, 1, error).empty());
  CHECK(error == std::errc::invalid_argument);
}

TEST_CASE("resolving keeps the port and clears the error") {
  std::error_code error = std::make_error_code(std::errc::io_error);
  const std::vector<Address> found = Address::resolve("127.0.0.1", 80, error);
  CHECK_FALSE(error);
  REQUIRE(found.size() == 1);
  CHECK(found[0].family() == AF_INET);
  CHECK(found[0].port() == 80);
}

TEST_CASE("an accepted socket has the mode that was asked for, and sends without delay") {
  const Descriptor listener = listen_on("127.0.0.1", 0, Blocking::yes);
  for (const Blocking blocking : {Blocking::yes, Blocking::no}) {
    const common::Client client(port_of(listener));
    std::error_code error;
    const Descriptor socket = accept_from(listener.get(), blocking, error);
    REQUIRE_FALSE(error);
    CHECK(((::fcntl(socket.get(), F_GETFL) & O_NONBLOCK) != 0) == (blocking == Blocking::no));
    CHECK(::fcntl(socket.get(), F_GETFD) == FD_CLOEXEC);
    int no_delay = 0;
    socklen_t size = sizeof no_delay;
    ::getsockopt(socket.get(), IPPROTO_TCP, TCP_NODELAY, &no_delay, &size);
    CHECK(no_delay != 0);
  }
}

TEST_CASE("an empty queue is not a shortage") {
  const Descriptor listener = listen_on("127.0.0.1", 0, Blocking::no);
  std::error_code error;
  CHECK_FALSE(accept_from(listener.get(), Blocking::no, error));
  CHECK(error == std::errc::operation_would_block);
  CHECK_FALSE(is_shortage(error));
}

TEST_CASE("a failure to listen names the address and the cause") {
  const Descriptor taken = listen_on("127.0.0.1", 0, Blocking::yes);
  CHECK(why_not_listening("127.0.0.1", port_of(taken)) ==
        "cannot listen on 127.0.0.1:" + std::to_string(port_of(taken)) +
            ": Address already in use");
  CHECK(why_not_listening("nonsense", 1) ==
        "cannot listen on nonsense:1 (the host is not a numeric address): Invalid argument");
}

TEST_CASE("running out of descriptors is a shortage, and its message names the limit") {
  const auto child = common::run_in_child([] {
    const Descriptor listener = listen_on("127.0.0.1", 0, Blocking::yes);
    const common::Client client(port_of(listener));
    common::set_limit(RLIMIT_NOFILE, 32);
    std::vector<Descriptor> hoard;
    while (hoard.emplace_back(open_null())) {
    }
    std::error_code error;
    accept_from(listener.get(), Blocking::yes, error);
    hoard.clear();
    std::printf("shortage: %d\n", static_cast<int>(is_shortage(error)));
    try {
      throw_error(error, "cannot accept");
    } catch (const std::system_error& thrown) {
      std::printf("%s\n", thrown.what());
    }
  });
  CHECK(child.printed("shortage: 1"));
  CHECK(child.printed("cannot accept (the descriptor limit, ulimit -n, is 32): Too many open"));
}
