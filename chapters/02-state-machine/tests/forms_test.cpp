// The three forms of the echo handler pass the same tests, and agree call for call.

#include "steps/echo_coroutine.hpp"
#include "steps/echo_machine.hpp"
#include "steps/echo_macro.hpp"
#include "steps/scripted_stream.hpp"

#include <doctest/doctest.h>
#include <common/machine.hpp>

#include <cstddef>
#include <random>
#include <stdexcept>
#include <string>

namespace {

using book::Next;
using book::ScriptedStream;
using Switch = book::EchoMachine<ScriptedStream&>;
using Macro = book::EchoMacro<ScriptedStream&>;

struct CoAwait : book::Handler {
  explicit CoAwait(ScriptedStream& stream)
      : Handler(book::echo_coroutine<ScriptedStream&>(stream)) {}
};

std::string random_bytes(std::mt19937& random, std::size_t count) {
  std::string bytes(count, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  return bytes;
}

// One form with a network of its own.
template <class Form>
struct Rig {
  ScriptedStream stream;
  Form handler{stream};

  Next resume_after(const std::string& arriving, std::size_t room) {
    stream.incoming += arriving;
    stream.room += room;
    return handler.resume();
  }
};

}  // namespace

TYPE_TO_STRING(Switch);
TYPE_TO_STRING(Macro);
TYPE_TO_STRING(CoAwait);

TEST_CASE_TEMPLATE("an echo handler", Form, Switch, Macro, CoAwait) {
  Rig<Form> rig;
  ScriptedStream& stream = rig.stream;

  SUBCASE("does nothing until it is resumed, and then asks to read") {
    CHECK(stream.calls == 0);
    CHECK(rig.handler.resume() == Next::readable);
    CHECK(stream.calls == 1);
  }
  SUBCASE("goes on in the middle of a short write, and reads nothing meanwhile") {
    CHECK(rig.resume_after("hello", 2) == Next::writable);
    CHECK(rig.resume_after("!", 0) == Next::writable);
    CHECK(stream.incoming == "!");
    CHECK(rig.resume_after("", 100) == Next::readable);
    CHECK(stream.outgoing == "hello!");
  }
  SUBCASE("writes what came with the end-of-file, and then stays done") {
    stream.ended = true;
    CHECK(rig.resume_after("last", 1) == Next::writable);
    CHECK(rig.resume_after("", 3) == Next::done);
    CHECK(stream.outgoing == "last");
    const int calls = stream.calls;
    CHECK(rig.resume_after("late", 100) == Next::done);
    CHECK(stream.calls == calls);
  }
  SUBCASE("ends on a reset while it waits to read") {
    CHECK(rig.handler.resume() == Next::readable);
    stream.reset = true;
    CHECK(rig.handler.resume() == Next::done);
  }
  SUBCASE("ends on a reset while it waits to write") {
    CHECK(rig.resume_after("hello", 2) == Next::writable);
    stream.reset = true;
    CHECK(rig.handler.resume() == Next::done);
    CHECK(stream.outgoing == "he");
  }
  SUBCASE("gives up its turn to a client that is always ready") {
    const std::size_t size = 1 << 20;
    CHECK(rig.resume_after(std::string(size, 'x'), size) == Next::again);
    CHECK(stream.calls == book::calls_per_turn);
    CHECK(rig.handler.resume() == Next::again);
    CHECK(stream.calls == 2 * book::calls_per_turn);
  }
}

TEST_CASE("the three forms agree on a random network") {
  const auto seed = common::test_seed();
  INFO("seed ", seed);
  std::mt19937 random(seed);
  Rig<Switch> by_hand;
  Rig<Macro> by_macro;
  Rig<CoAwait> by_compiler;
  std::string sent;
  const auto some = [&] { return random() % (std::size_t{1} << (random() % 18)); };

  Next next = Next::again;
  for (int turn = 0; next != Next::done; ++turn) {
    REQUIRE(turn < 100'000);
    const bool ended = turn >= 200;
    by_hand.stream.ended = by_macro.stream.ended = by_compiler.stream.ended = ended;
    const std::string arriving = ended ? "" : random_bytes(random, some());
    const std::size_t room = some();
    sent += arriving;
    next = by_hand.resume_after(arriving, room);
    REQUIRE(by_macro.resume_after(arriving, room) == next);
    REQUIRE(by_compiler.resume_after(arriving, room) == next);
    REQUIRE(by_macro.stream.calls == by_hand.stream.calls);
    REQUIRE(by_compiler.stream.calls == by_hand.stream.calls);
    // Under edge triggering, a wait for what is already there would never end.
    if (next == Next::readable) REQUIRE(by_hand.stream.incoming.empty());
    if (next == Next::writable) REQUIRE(by_hand.stream.room == 0);
  }
  CHECK((by_hand.stream.outgoing == sent));
  CHECK((by_macro.stream.outgoing == sent));
  CHECK((by_compiler.stream.outgoing == sent));
}

TEST_CASE("an exception leaves a coroutine through resume(), and ends it") {
  struct Broken : ScriptedStream {
    static book::Transfer try_read(std::span<std::byte> /*buffer*/) {
      throw std::runtime_error("broken");
    }
  };
  book::Handler handler = book::echo_coroutine(Broken());
  CHECK_THROWS_WITH(handler.resume(), "broken");
  CHECK(handler.resume() == Next::done);
}
