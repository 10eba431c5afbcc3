// A string that stops the program when it is used after its end, instead of seeming to work.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <set>
#include <string>
#include <utility>

namespace course {

class Text {
 public:
  Text(const char* text = "") : Text(std::string(text)) {}
  Text(std::string text) : text_(std::move(text)) { living.insert(this); }
  Text(const Text& other) : Text(other.string()) {}
  Text& operator=(const Text& other) {
    text_ = other.string();
    return *this;
  }
  ~Text() { living.erase(this); }

  [[nodiscard]] const std::string& string() const {
    if (!living.contains(this)) on_dead_use();
    return text_;
  }
  [[nodiscard]] bool contains(const Text& word) const {
    return string().find(word.string()) != std::string::npos;
  }
  Text operator+(const Text& other) const { return string() + other.string(); }
  bool operator==(const Text& other) const { return string() == other.string(); }

  static inline std::set<const Text*> living;
  static inline void (*on_dead_use)() = [] {
    std::fputs("a Text was used after it had been destroyed\n", stderr);
    std::abort();
  };

 private:
  std::string text_;
};

}  // namespace course
