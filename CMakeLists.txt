# The top of the build: the options, the compiler's flags, and the folders that are built.
cmake_minimum_required(VERSION 3.21)

file(REAL_PATH ${CMAKE_CURRENT_SOURCE_DIR} source_folder)
file(REAL_PATH ${CMAKE_CURRENT_BINARY_DIR} build_folder)
if(source_folder STREQUAL build_folder)
  message(FATAL_ERROR "Building here would overwrite checkmill's sources. Remove CMakeCache.txt and "
    "CMakeFiles, then run make, or cmake -B build.")
endif()

file(STRINGS include/checkmill/core.h version_line REGEX "define CMILL_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(checkmill VERSION ${version} LANGUAGES C
        DESCRIPTION "Five heavy kernels, run fast on CPUs and GPUs, with their answers checked")
include(GNUInstallDirs)

option(CHECKMILL_CLI "Build the command (needs Jansson, SQLite and libcurl)" ${PROJECT_IS_TOP_LEVEL})
option(CHECKMILL_INSTALL "Take part in cmake --install" ${PROJECT_IS_TOP_LEVEL})
option(CHECKMILL_MPI "With the command, build checkmill-mpi if MPI is found" ON)
option(CHECKMILL_EXAMPLES "Build the example programs" ${PROJECT_IS_TOP_LEVEL})
option(CHECKMILL_TESTS "Build the tests (needs cmocka, OpenSSL and libsodium)" OFF)
option(CHECKMILL_EMULATED_TESTS "Also test the AVX-512 and VNNI kernels emulated (needs SIMDe)" OFF)
option(CHECKMILL_FUZZERS "Also build the fuzzers, and test with them (needs clang)" OFF)
option(CHECKMILL_BENCH "Build the benchmark's peers (needs OpenSSL)" OFF)
option(CHECKMILL_GPU_KIT "Build the GPU kit's programs" OFF)
option(CHECKMILL_UTF8PROC "Compare the names of columns with utf8proc, if it is found" ON)
option(CHECKMILL_ZLIB "Read gzip with zlib, if its header is found" ON)
option(CHECKMILL_SNDFILE "Read WAV with libsndfile, if its header is found" ON)
option(CHECKMILL_COLLECTIONS "Build collections, if SQLite and Jansson are found" ON)
option(CHECKMILL_CUDA "Build the CUDA back end, if nvcc is found" ON)
set(CHECKMILL_CUDA_ARCHITECTURES "75;80;86;89;90;100;120"
    CACHE STRING "Compute capabilities to build for")
option(CHECKMILL_OPENCL "Build the OpenCL back end, if its headers are found" ON)
option(CHECKMILL_WEBGPU "Build the WebGPU back end, if its headers and glslang are found" ON)
option(CHECKMILL_REQUIRE_BACK_ENDS "Fail if a back end that is turned on cannot be built whole" OFF)
option(CHECKMILL_REMEMBER_PATHS "Also load cuBLAS and wgpu-native from where the build found them" ON)
option(CHECKMILL_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_compile_definitions(_DEFAULT_SOURCE _DARWIN_C_SOURCE)
add_compile_options(
  # The checks rest on NaN and on exact rounding, whatever flags a user or a parent project has.
  -fno-fast-math
  # A fused multiply-add rounds differently, and results must not depend on the CPU.
  -ffp-contract=off -fno-math-errno
  -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wstrict-prototypes -Wmissing-prototypes -Wvla
  $<$<BOOL:${CHECKMILL_WERROR}>:-Werror>)

add_link_options(-fno-fast-math)

# This is the subfolder of src/os/ and cli/os/ that is built.
set(system posix)
if(WIN32)
  set(system windows)
  include(cmake/Windows.cmake)
endif()

include(cmake/CpuKernels.cmake)
include(cmake/GpuRuntimes.cmake)
include(cmake/TextLibraries.cmake)
include(cmake/DatabaseLibraries.cmake)
add_subdirectory(src)
if(CHECKMILL_CLI)
  add_subdirectory(cli)
endif()
if(CHECKMILL_GPU_KIT)
  add_subdirectory(kit)
endif()
add_subdirectory(python)
if(CHECKMILL_INSTALL AND NOT SKBUILD)
  include(cmake/Install.cmake)
endif()
if(CHECKMILL_EXAMPLES)
  add_subdirectory(examples)
endif()
if(CHECKMILL_BENCH)
  add_subdirectory(bench)
endif()
if(NOT WIN32 AND (CHECKMILL_TESTS OR (has_cuda AND CHECKMILL_EXAMPLES)))
  add_subdirectory(tests/stand_in)
endif()
if(CHECKMILL_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
