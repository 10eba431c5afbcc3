// The time to create a thread, and to switch between two on one core and across two.

#include "time_tables.hpp"

int main() { book::print_creation_and_switch(); }
