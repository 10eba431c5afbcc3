find_package(doctest REQUIRED)
if(COROBOOK_BENCHMARKS)
  find_package(benchmark REQUIRED)
endif()
