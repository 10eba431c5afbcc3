// The life cycle, and the lives of generators and their frames.

#include "steps/generator.hpp"
#include "steps/transfer.hpp"

#include <common/child.hpp>
#include <corobook/detail/life_cycle.hpp>

#include <doctest/doctest.h>

#include <array>
#include <csignal>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

namespace {

using corobook::detail::LifeCycle;
using corobook::detail::State;

book::Generator<std::string> numerals(int count) {
  for (int i = 0; i < count; ++i) co_yield std::string(32, static_cast<char>('0' + i));
}

book::Generator<int> holding(std::shared_ptr<int> resource) {
  for (;;) co_yield *resource;
}

book::Generator<int> failing() {
  co_yield 1;
  throw std::runtime_error("no more");
}

book::Player relay(char name, std::string& log, std::coroutine_handle<> next) {
  log += name;
  co_await book::HandOffTo{next};
  log += '!';
}

std::string initials(book::Generator<std::string>& words) {
  std::string result;
  for (const std::string& word : words) result += word.front();
  return result;
}

}  // namespace

TEST_CASE("of the 25 changes of state, six are allowed") {
  constexpr std::array states{State::created, State::ready, State::running, State::waiting,
                              State::done};
  std::string allowed;
  for (const State from : states) {
    for (const State to : states) {
      if (may_change(from, to))
        allowed.append(name_of(from)).append(">").append(name_of(to)) += ' ';
    }
  }
  CHECK(allowed ==
        "created>ready ready>running running>ready running>waiting running>done waiting>ready ");
}

TEST_CASE("a life cycle follows its changes, and aborts on one that is not allowed") {
  LifeCycle life;
  CHECK(life.state() == State::created);
  for (const State next : {State::ready, State::running, State::waiting, State::ready}) {
    life.change_to(next);
    CHECK(life.state() == next);
  }
  const auto child = common::run_in_child([&] { life.change_to(State::ready); });
  CHECK(child.signal == SIGABRT);
  CHECK(child.printed("a computation that is ready cannot become ready"));
}

TEST_CASE("a generator yields temporaries in order, and then stays empty") {
  auto words = numerals(3);
  CHECK(initials(words) == "012");
  CHECK(initials(words).empty());
  auto none = numerals(0);
  CHECK(initials(none).empty());
}

TEST_CASE("destroying a frame releases what it holds, once") {
  const auto resource = std::make_shared<int>(7);
  {
    auto generator = holding(resource);
    SUBCASE("never started") {}
    SUBCASE("suspended") { CHECK(*generator.begin() == 7); }
    SUBCASE("replaced") { generator = holding(resource); }
    SUBCASE("moved there and back") {
      auto other = std::move(generator);
      generator = std::move(other);
      CHECK(*generator.begin() == 7);
    }
    CHECK(resource.use_count() == 2);
  }
  CHECK(resource.use_count() == 1);
}

TEST_CASE("a generator's exception reaches its consumer") {
  auto generator = failing();
  const auto position = generator.begin();
  CHECK(*position == 1);
  CHECK_THROWS_WITH(++position, "no more");
  CHECK((position == generator.end()));
}

TEST_CASE("a hand-off leaves the giver suspended") {
  std::string log;
  const book::Player second = relay('b', log, std::noop_coroutine());
  const book::Player first = relay('a', log, second.handle());
  first.handle().resume();
  CHECK(log == "ab");
  CHECK_FALSE(first.handle().done());
  first.handle().resume();
  CHECK(log == "ab!");
  CHECK_FALSE(second.handle().done());
}
