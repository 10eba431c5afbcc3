# What 05-bench measures beside corobook. Boost and Go are optional: a missing one is named and
# skipped when its benchmarks come up.
if(NOT TARGET 05-bench)
  return()
endif()
set(peers ${CMAKE_CURRENT_LIST_DIR}/peers)

corobook_executable(epoll-echo SOURCES ${peers}/epoll_echo.cpp LINK corobook_01 FOLDER peers)
add_dependencies(benchmarks-05 epoll-echo programs)

if(CMAKE_CROSSCOMPILING OR COROBOOK_SANITIZE)
  return()
endif()

# Static, as corobook is, so that neither pays for calls into a shared library.
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost 1.74 CONFIG QUIET COMPONENTS context fiber)
if(TARGET Boost::fiber)
  target_sources(05-bench PRIVATE ${peers}/boost.cpp)
  target_link_libraries(05-bench PRIVATE Boost::fiber Boost::context)
  target_compile_definitions(05-bench PRIVATE COROBOOK_BOOST_VERSION="${Boost_VERSION}")
endif()

# Only benchmarks-05 builds this, so the tests never depend on a Go toolchain.
find_program(COROBOOK_GO go DOC "The Go toolchain, or OFF to go without that peer")
if(COROBOOK_GO)
  execute_process(COMMAND ${COROBOOK_GO} version OUTPUT_VARIABLE go_version ERROR_QUIET)
endif()
if(go_version MATCHES "go([0-9]+\\.[0-9.]+)")
  target_compile_definitions(05-bench PRIVATE COROBOOK_GO_VERSION="${CMAKE_MATCH_1}")
  set(go_peer ${CMAKE_BINARY_DIR}/bin/peers/go-peer)
  add_custom_command(OUTPUT ${go_peer} DEPENDS ${peers}/peer.go VERBATIM
                     COMMAND ${COROBOOK_GO} build -o ${go_peer} ${peers}/peer.go)
  add_custom_target(go-peer DEPENDS ${go_peer})
  add_dependencies(benchmarks-05 go-peer)
endif()
