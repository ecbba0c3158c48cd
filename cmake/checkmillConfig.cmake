# Defines checkmill::checkmill, the shared library, and checkmill::static.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/checkmillTargets.cmake)
