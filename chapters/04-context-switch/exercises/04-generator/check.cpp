#include "stackful_generator.hpp"

#include <course/check.hpp>

#include <memory>
#include <stdexcept>
#include <string>

namespace {

using course::require;
using course::step;
using Numbers = course::Generator<int>;

std::string text_of(std::optional<int> value) { return value ? std::to_string(*value) : "nothing"; }

void expect(Numbers& numbers, std::optional<int> expected) {
  step("next()");
  const std::optional<int> value = numbers.next();
  require(value == expected, "it gives %s, and should give %s", text_of(value).c_str(),
          text_of(expected).c_str());
}

// Yields from the bottom of a recursion, as a walk of a tree does.
void walk(int first, int end, const Numbers::Yield& yield) {
  if (end - first == 1) return yield(first);
  walk(first, first + (end - first) / 2, yield);
  walk(first + (end - first) / 2, end, yield);
}

Numbers range(int first, int end) {
  step("a generator of %d to %d is made", first, end - 1);
  return Numbers([=](const Numbers::Yield& yield) { walk(first, end, yield); });
}

void in_order() {
  Numbers numbers = range(0, 5);
  for (int number = 0; number < 5; ++number) expect(numbers, number);
  for (int extra = 0; extra < 3; ++extra) expect(numbers, {});
  step("a generator that yields nothing is made");
  Numbers none([](const Numbers::Yield&) {});
  expect(none, {});
}

void lazy() {
  int reached = 0;
  int asked = 0;
  Numbers numbers([&](const Numbers::Yield& yield) {
    for (;;) {
      require(++reached <= asked, "the body has run ahead of next()");
      yield(reached);
    }
  });
  while (asked < 3) expect(numbers, ++asked);
}

void throwing() {
  Numbers numbers([](const Numbers::Yield& yield) {
    yield(1);
    step("  the body throws");
    throw std::range_error("on purpose");
  });
  expect(numbers, 1);
  try {
    numbers.next();
    course::fail("next() did not throw");
  } catch (const std::range_error&) {
    expect(numbers, {});
  }
}

void nested() {
  Numbers sums([](const Numbers::Yield& yield) {
    Numbers left = range(0, 3);
    Numbers right = range(10, 20);
    while (const auto number = left.next()) yield(*number + right.next().value_or(0));
  });
  for (const int sum : {10, 12, 14}) expect(sums, sum);
  expect(sums, {});
}

void move_only() {
  struct Parcel {
    explicit Parcel(int number) : content(std::make_unique<int>(number)) {}
    std::unique_ptr<int> content;
  };
  course::Generator<Parcel> parcels([](const auto& yield) { yield(Parcel(7)); });
  const std::optional<Parcel> parcel = parcels.next();
  require(parcel && parcel->content && *parcel->content == 7, "the value did not arrive whole");
}

void dropping() {
  std::weak_ptr<int> watched;
  {
    Numbers numbers([&](const Numbers::Yield& yield) {
      const auto local = std::make_shared<int>();
      watched = local;
      yield(1);
      course::fail("the body went on after its generator was destroyed");
    });
    expect(numbers, 1);
    step("the generator is destroyed");
  }
  require(watched.expired(), "the body's local variable was not destroyed");
}

void moving() {
  Numbers first = range(0, 5);
  expect(first, 0);
  step("it is moved to a new object, and another generator is assigned to the old one");
  Numbers second = std::move(first);
  first = range(100, 105);
  expect(second, 1);
  expect(first, 100);
  expect(second, 2);
  step("that one is assigned over the first");
  second = std::move(first);
  expect(second, 101);
}

}  // namespace

int main(int argc, char** argv) {
  return course::check(argc, argv,
                       {{"values come in order, and then nothing", in_order},
                        {"the body runs only as far as it is asked", lazy},
                        {"an exception comes out of next", throwing},
                        {"a body can read other generators", nested},
                        {"values are moved", move_only},
                        {"dropping a generator unwinds its body", dropping},
                        {"a generator can be moved half way", moving}});
}
