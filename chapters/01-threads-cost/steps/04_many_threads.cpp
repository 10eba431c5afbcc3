// Address space and memory as the number of sleeping threads grows to 10,000.

#include "thread_memory.hpp"

int main() { return book::print_memory_by_thread_count().process.reserved > 0 ? 0 : 1; }
