# The peers that 05-bench measures beside corobook. Each is optional: the report names a missing one.
if(NOT TARGET 05-bench OR CMAKE_CROSSCOMPILING OR COROBOOK_SANITIZE)
  return()
endif()

# Static, as corobook is, so that neither pays for calls into a shared library.
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost 1.74 CONFIG QUIET COMPONENTS context fiber)
if(TARGET Boost::fiber)
  target_sources(05-bench PRIVATE ${CMAKE_CURRENT_LIST_DIR}/peers/boost.cpp)
  target_link_libraries(05-bench PRIVATE Boost::fiber Boost::context)
endif()
