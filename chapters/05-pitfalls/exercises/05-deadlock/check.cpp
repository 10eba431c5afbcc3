#include "bank.hpp"

#include "../schedules.hpp"

#include <algorithm>
#include <array>

namespace {

using course::pass_ms;
using course::Random;
using course::require;
using course::step;
using course::under_schedules;

// A bank of four accounts with 100 in each, its customers, and the books that they keep themselves.
struct Day {
  explicit Day(Random& its_random) : random(its_random) {}

  void pay(std::size_t from, std::size_t to, long amount) {
    const std::string name = std::to_string(from) + " pays " + std::to_string(to);
    customers.spawn(name, [=, this] {
      step("%s: asks to move %ld", name.c_str(), amount);
      if (!bank.transfer(from, to, amount)) return step("%s: refused", name.c_str());
      step("%s: done", name.c_str());
      books[from] -= amount;
      books[to] += amount;
      ++statements_owed[to];
      ++made;
    });
  }

  void approve() {
    most_approving = std::max(most_approving, ++approving);
    pass_ms(1 + random.below(2));
    --approving;
    ++approved;
  }

  void send_statement(std::size_t account, long balance) {
    require(balance >= 0, "a statement shows account %zu with %ld", account, balance);
    pass_ms(statement_ms);
    --statements_owed.at(account);
  }

  void end(int transfers = -1) {
    customers.join();
    bank.close();
    require(transfers < 0 || made == transfers, "%d transfers were made, not %d", made, transfers);
    require(approved >= made, "a transfer was made without approval");
    for (std::size_t account = 0; account < books.size(); ++account) {
      require(books[account] >= 0, "account %zu has %ld", account, books[account]);
      require(bank.balance(account) == books[account], "account %zu has %ld, and should have %ld",
              account, bank.balance(account), books[account]);
      require(statements_owed[account] == 0, "account %zu got too few or many statements", account);
    }
  }

  Random& random;
  std::size_t statement_ms = 0;
  std::array<long, 4> books{100, 100, 100, 100};
  std::array<int, 4> statements_owed{};
  int made = 0;
  int approved = 0;
  int approving = 0;
  int most_approving = 0;
  course::Bank bank{
      4, 100, {[this] { approve(); }, [this](auto to, long sum) { send_statement(to, sum); }}};
  course::Cast customers;
};

void overdraft(Random& random) {
  Day day(random);
  day.pay(0, 0, 1);
  for (const std::size_t to : {1, 2}) day.pay(0, to, 60);
  day.end(1);
}

void overlap(Random& random) {
  Day day(random);
  day.pay(0, 1, 5);
  day.pay(3, 2, 5);
  day.end(2);
  require(day.most_approving == 2, "one transfer waited for the other's approval");
}

void circles(Random& random) {
  Day day(random);
  const std::size_t size = 2 + random.below(2);
  for (std::size_t from = 0; from < size; ++from) day.pay(from, (from + 1) % size, 5);
  day.end(static_cast<int>(size));
}

void slow_clerk(Random& random) {
  Day day(random);
  day.statement_ms = 100;
  for (int count = 0; count < 20; ++count) {
    const std::size_t from = 2 * random.below(2);
    day.pay(from, from + 1, 1);
  }
  day.end(20);
}

void back_pressure(Random& random) {
  Day day(random);
  day.statement_ms = 3'600'000;
  for (int count = 0; count < 30; ++count) day.pay(0, 1, 1);
  pass_ms(60'000);
  require(day.made <= 16, "%d transfers have returned, and no statement has gone out", day.made);
  day.end(30);
}

void busy_day(Random& random) {
  Day day(random);
  day.statement_ms = random.below(6);
  for (int count = 0; count < 12; ++count) {
    day.pay(random.below(4), random.below(4), static_cast<long>(1 + random.below(90)));
    course::dawdle(random);
  }
  day.end();
}

}  // namespace

int main(int argc, char** argv) {
  return course::check(
      argc, argv,
      {{"no account is overdrawn", [] { under_schedules(10, overdraft); }},
       {"separate transfers are approved at the same time", [] { under_schedules(10, overlap); }},
       {"transfers in a circle all end", [] { under_schedules(20, circles); }},
       {"a slow clerk stops nothing", [] { under_schedules(10, slow_clerk); }},
       {"transfers slow down when statements cannot be sent",
        [] { under_schedules(2, back_pressure); }},
       {"the books balance under any schedule", [] { under_schedules(200, busy_day); }}});
}
