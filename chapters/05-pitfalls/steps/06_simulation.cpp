// A planted ordering bug among fibers. The ordinary order hides it, a seed finds it, and the same
// seed finds it again.
#include <corobook/corobook.hpp>

#include <cstdio>
#include <mutex>
#include <string>

namespace {

namespace co = corobook;

struct Theatre {
  void note(const std::string& event) { history += (history.empty() ? "" : ", ") + event; }

  co::Mutex mutex;
  int seats = 1;
  std::string history;
};

// Every use of `seats` is under the lock, and it is still wrong.
void book_carelessly(Theatre& theatre, const std::string& who) {
  std::unique_lock lock(theatre.mutex);
  theatre.note(who + " sees " + std::to_string(theatre.seats));
  if (theatre.seats == 0) return;
  lock.unlock();
  co::yield();  // Asks the bank, and does not want to hold the lock meanwhile.
  lock.lock();
  --theatre.seats;
  theatre.note(who + " books");
}

void book_carefully(Theatre& theatre, const std::string& /*who*/) {
  std::unique_lock lock(theatre.mutex);
  if (theatre.seats == 0) return;
  --theatre.seats;  // Takes the seat first. If the bank said no, it would give it back.
  lock.unlock();
  co::yield();
}

struct Evening {
  bool oversold;
  std::string history;
};

Evening open_box_office(void (*book)(Theatre&, const std::string&),
                        std::optional<std::uint64_t> seed) {
  Theatre theatre;
  co::run({.simulation_seed = seed}, [&] {
    auto early = co::spawn([&] { book(theatre, "A"); });
    auto late = co::spawn([&] {
      for (int page = 0; page < 3; ++page) co::yield();  // Reads the reviews first.
      book(theatre, "B");
    });
    early.join();
    late.join();
  });
  return {theatre.seats < 0, theatre.history};
}

Evening show(const std::string& label, std::optional<std::uint64_t> seed) {
  Evening evening = open_box_office(book_carelessly, seed);
  std::printf("%-9s %s%s\n", label.c_str(), evening.history.c_str(),
              evening.oversold ? "  <- sold twice" : "");
  return evening;
}

}  // namespace

int main() {
  const Evening ordinary = show("no seed:", std::nullopt);
  std::uint64_t seed = 1;
  while (seed < 1000 && !open_box_office(book_carelessly, seed).oversold) ++seed;
  const Evening found = show("seed " + std::to_string(seed) + ":", seed);
  const Evening replayed = show("again:", seed);

  int careless = 0;
  int careful = 0;
  for (seed = 1; seed <= 100; ++seed) {
    careless += open_box_office(book_carelessly, seed).oversold ? 1 : 0;
    careful += open_box_office(book_carefully, seed).oversold ? 1 : 0;
  }
  std::printf("\nOf 100 seeds, %d oversell before the fix and %d after it.\n", careless, careful);
  const bool replays = found.oversold && replayed.history == found.history;
  return !ordinary.oversold && replays && careful == 0 ? 0 : 1;
}
