#include "fibers.hpp"

#include <common/child.hpp>
#include <common/client.hpp>
#include <common/machine.hpp>
#include <corobook/detail/descriptor.hpp>
#include <corobook/tcp.hpp>
#include <corobook/wait_descriptor.hpp>

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <vector>

using co::TcpListener;
using co::TcpStream;
using co::detail::Descriptor;
using common::throws_saying;

namespace {

struct Connection {
  explicit Connection(const std::string& host = "127.0.0.1") {
    auto listener = TcpListener::bind(host, 0);
    near = TcpStream::connect(host, listener.port());
    far = listener.accept();
  }
  TcpStream near;
  TcpStream far;
};

struct Pipe {
  Pipe() {
    std::array<int, 2> ends{};
    REQUIRE(::pipe2(ends.data(), O_NONBLOCK) == 0);
    reader = Descriptor(ends[0]);
    writer = Descriptor(ends[1]);
  }
  Descriptor reader;
  Descriptor writer;
};

std::string read_some(TcpStream& stream, co::Timeout timeout = {}) {
  std::string text(4096, '\0');
  text.resize(stream.read(text, timeout));
  return text;
}

std::string read_all(TcpStream& stream) {
  std::string text;
  for (std::string part; !(part = read_some(stream)).empty();) text += part;
  return text;
}

std::error_code error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const std::system_error& error) {
    return error.code();
  }
  return {};
}

std::string numbered_bytes(std::size_t size) {
  std::string bytes;
  while (bytes.size() < size) bytes += std::to_string(bytes.size());
  return bytes;
}

}  // namespace

TEST_CASE("a stream connects by IPv4, IPv6 or name, and gives the last bytes and then 0") {
  on_any_workers([] {
    for (const std::string host : {"127.0.0.1", "::1", "localhost"}) {
      std::error_code missing;
      if (!TcpListener::bind(host, 0, missing).is_open() && host == "::1") continue;
      Connection connection(host);
      auto reader = start([&] { CHECK(read_all(connection.far) == "last words"); });
      co::sleep_for(1ms);
      connection.near.write_all("last words");
      connection.near.shutdown_write();
      reader.join();
      connection.far.write_all("still open");
      CHECK(read_some(connection.near) == "still open");
    }
  });
}

TEST_CASE("failures name their cause, or set the error code") {
  on_one_worker([] {
    auto listener = TcpListener::bind("127.0.0.1", 0);
    const std::uint16_t port = listener.port();
    CHECK(throws_saying<std::system_error>("127.0.0.1:" + std::to_string(port),
                                           [&] { TcpListener::bind("127.0.0.1", port); }));
    listener.close();
    std::error_code error;
    CHECK_FALSE(TcpStream::connect("127.0.0.1", port, error).is_open());
    CHECK(error == std::errc::connection_refused);
    CHECK(error_of([&] { listener.accept(); }) == std::errc::bad_file_descriptor);
    CHECK(error_of([] { TcpStream().write_all("x"); }) == std::errc::bad_file_descriptor);
    CHECK(error_of([] { co::wait_readable(-1); }) == std::errc::bad_file_descriptor);
  });
}

TEST_CASE("every wait times out, and the socket still works") {
  const auto body = [] {
    auto listener = TcpListener::bind("127.0.0.1", 0);
    Connection connection;
    const Pipe pipe;
    for (const auto limit : {-1ms, 0ms, 2ms}) {
      CHECK(error_of([&] { listener.accept(limit); }) == std::errc::timed_out);
      CHECK(error_of([&] { read_some(connection.far, limit); }) == std::errc::timed_out);
      CHECK(error_of([&] { co::wait_readable(pipe.reader.get(), limit); }) == std::errc::timed_out);
    }
    connection.near.write_all("late");
    co::wait_readable(connection.far.native_handle());
    CHECK(read_some(connection.far, 0ms) == "late");  // Data that is there beats a timeout.
  };
  on_one_worker(body);
  on_one_worker([&] { start({.shared_stacks = co::SharedStacks(1)}, body).join(); });
}

TEST_CASE("a peer that does not read holds the writer back, and loses no byte") {
  on_one_worker([] {
    Connection connection;
    const int small = 1 << 16;
    ::setsockopt(connection.near.native_handle(), SOL_SOCKET, SO_SNDBUF, &small, sizeof small);
    const std::string bytes = numbered_bytes(2 << 20);
    std::error_code error;
    const std::size_t taken =
        connection.near.write_all(std::as_bytes(std::span(bytes)), error, 5ms);
    CHECK(error == std::errc::timed_out);
    CHECK(taken < bytes.size());
    connection.near.close();
    CHECK((read_all(connection.far) == bytes.substr(0, taken)));
  });
}

TEST_CASE("a reader and a writer wait on one socket, from different workers") {
  on_any_workers([] {
    Connection connection;
    const std::string bytes = numbered_bytes(common::scaled(16 << 20));
    auto echo = start([&] {
      for (std::string part; !(part = read_some(connection.far)).empty();) {
        connection.far.write_all(part);
      }
      connection.far.close();
    });
    auto writer = start({.worker = co::worker_count() - 1}, [&] {
      connection.near.write_all(bytes);
      connection.near.shutdown_write();
    });
    CHECK((read_all(connection.near) == bytes));
    writer.join();
    echo.join();
  });
}

TEST_CASE("two acceptors on one listener are both served") {
  on_any_workers([] {
    auto listener = TcpListener::bind("127.0.0.1", 0);
    const auto greet = [&] { listener.accept().write_all("hello"); };
    auto first = start({.worker = 0}, greet);
    auto second = start({.worker = co::worker_count() - 1}, greet);
    co::sleep_for(2ms);
    const std::array clients{common::Client(listener.port()), common::Client(listener.port())};
    first.join();
    second.join();
    for (const auto& client : clients) CHECK(client.receive_all() == "hello");
  });
}

TEST_CASE("closing under a waiter fails the wait, and leaves the number's next user alone") {
  on_one_worker([] {
    Connection connection;
    auto listener = TcpListener::bind("127.0.0.1", 0);
    const common::Client client(listener.port());
    client.send("for the new one");
    auto waiter = start([&] { read_some(connection.far); });
    co::yield();
    const int number = connection.far.native_handle();
    connection.far.close();
    TcpStream successor = listener.accept();
    CHECK(successor.native_handle() == number);
    CHECK(error_of([&] { waiter.join(); }) == std::errc::bad_file_descriptor);
    CHECK(read_some(successor) == "for the new one");
  });
}

TEST_CASE("a reset is an error, and no SIGPIPE") {
  on_one_worker([] {
    auto listener = TcpListener::bind("127.0.0.1", 0);
    common::Client client(listener.port());
    TcpStream stream = listener.accept();
    auto resetter = start([&] { client.reset(); });
    const auto earlier = std::signal(SIGPIPE, SIG_DFL);
    CHECK(error_of([&] { read_some(stream); }) == std::errc::connection_reset);
    CHECK(error_of([&] { stream.write_all("anyone?"); }) == std::errc::broken_pipe);
    std::signal(SIGPIPE, earlier);
  });
}

TEST_CASE("a raw wait ends when a pipe's writer closes, and at once for a regular file") {
  on_any_workers([] {
    Pipe pipe;
    auto waiter = start([&] { co::wait_readable(pipe.reader.get()); });
    CHECK_FALSE(waiter.wait(2ms));
    co::wait_writable(pipe.writer.get());
    pipe.writer = {};
    waiter.join();
    const Descriptor file(::open("/etc/passwd", O_RDONLY));
    CHECK_NOTHROW(co::wait_readable(file.get()));
  });
}

TEST_CASE("a socket that is always ready does not keep the thread") {
  on_one_worker([] {
    Connection connection;
    connection.near.write_all(std::string(10'000, 'x'));
    int reads = 0;
    const auto glutton = start([&] {
      for (std::array<char, 1> byte{}; connection.far.read(byte) == 1;) ++reads;
    });
    while (reads == 0) co::yield();
    CHECK(reads <= 64);
  });
}

TEST_CASE("signals that interrupt the poll change nothing") {
  const auto result = common::run_in_child([] {
    static std::atomic<int> signals;
    struct sigaction action {};
    action.sa_handler = [](int) { ++signals; };
    ::sigaction(SIGALRM, &action, nullptr);
    const itimerval often{{0, 1000}, {0, 1000}};
    ::setitimer(ITIMER_REAL, &often, nullptr);
    book::run_unguarded([] {
      Connection connection;
      auto reader = start([&] { std::puts(read_some(connection.far).c_str()); });
      while (signals < 10) co::sleep_for(10ms);
      connection.near.write_all("undisturbed");
      reader.join();
    });
    std::fflush(stdout);
  });
  CHECK(result.succeeded());
  CHECK(result.output == "undisturbed\n");
}

TEST_CASE("accept backs off at the descriptor limit, and recovers") {
  const auto result = common::run_in_child([] {
    book::run_unguarded([] {
      auto listener = TcpListener::bind("127.0.0.1", 0);
      const common::Client client(listener.port());
      common::set_limit(RLIMIT_NOFILE, 64);
      std::vector<Descriptor> hoard;
      while (Descriptor one{::dup(STDIN_FILENO)}) hoard.push_back(std::move(one));
      auto acceptor = start([&] { listener.accept().write_all("served"); });
      const auto& loop = *co::detail::Loop::current();
      const auto turns = loop.turns();
      const bool waited = !acceptor.wait(50ms) && loop.turns() - turns < 40;
      hoard.clear();
      acceptor.join();
      if (!waited || client.receive_all() != "served") ::_exit(1);
    });
  });
  INFO(result.output);
  CHECK(result.succeeded());
  CHECK(result.printed("ulimit -n"));
}
