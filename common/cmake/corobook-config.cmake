# What find_package(corobook) reads. It defines corobook::corobook, ::hooks and ::libco.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/corobook-targets.cmake")
