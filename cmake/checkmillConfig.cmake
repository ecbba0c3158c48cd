# The file that find_package(checkmill) loads. It defines the targets checkmill::checkmill, which is
# the shared library, and checkmill::static.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/checkmillTargets.cmake)
