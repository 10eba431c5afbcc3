cmake_minimum_required(VERSION 3.22)
project(corobook VERSION 0.1.0 LANGUAGES CXX ASM
        DESCRIPTION "A C++20 coroutine runtime, and the book that builds it")

include(common/cmake/Project.cmake)

file(GLOB chapters CONFIGURE_DEPENDS chapters/*/CMakeLists.txt)
foreach(chapter IN LISTS chapters)
  cmake_path(GET chapter PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()

if(PROJECT_IS_TOP_LEVEL AND TARGET corobook)
  include(common/cmake/Install.cmake)
endif()
