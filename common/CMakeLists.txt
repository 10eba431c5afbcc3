# Helpers for the book's programs, tests and benchmarks. Nothing here is installed.
add_library(corobook_common INTERFACE)
target_include_directories(corobook_common INTERFACE include)

if(BUILD_TESTING)
  add_library(corobook_testing STATIC testing/main.cpp)
  target_compile_definitions(corobook_testing PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
  target_link_libraries(corobook_testing PUBLIC doctest::doctest corobook_common)
endif()
