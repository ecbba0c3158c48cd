# The toolchain for scripts/build-portable, which makes binaries that run on old Linux systems. It
# is gcc with the headers and libraries of an old glibc, and CUDA 12. `scripts/setup --portable`
# installs it. Its search paths must have nothing from this system, since a header or a library from
# here would bring in a dependency on this system's glibc.
get_filename_component(deps ${CMAKE_CURRENT_LIST_DIR}/../../.deps ABSOLUTE)
set(CMAKE_C_COMPILER ${deps}/portable/bin/gcc)
# Before version 2.19, glibc used these macros instead of _DEFAULT_SOURCE.
set(CMAKE_C_FLAGS_INIT "-D_BSD_SOURCE -D_SVID_SOURCE -D_POSIX_C_SOURCE=200809L")
# The headers beside this file add the few system calls that this glibc has no function for.
set(CMAKE_C_STANDARD_INCLUDE_DIRECTORIES
    ${CMAKE_CURRENT_LIST_DIR}/include ${deps}/portable-runtimes/include)
set(NVCC ${deps}/portable/bin/nvcc)
set(WGPU_INCLUDE_DIR ${deps}/portable-runtimes/include)
set(VULKAN_INCLUDE_DIR ${deps}/portable-runtimes/include)
