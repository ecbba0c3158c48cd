# Compiles each workload's CPU kernel several times, once for each set of CPU features that it can
# use. Each compilation is called a build, and the library chooses one at run time.
#
# A build's name is its features joined by "_", as in avx2_sha256. Its source is compiled with
# WITH_<FEATURE> defined for each of them, and it runs only if os/cpu.h detects each CPU_<FEATURE>.

include(CheckCSourceCompiles)
include(CheckSymbolExists)
check_symbol_exists(__x86_64__ "" CHECKMILL_X86_64)
check_symbol_exists(__aarch64__ "" CHECKMILL_AARCH64)

# Each workload's builds are listed with the one that is most likely to be fastest first. A
# "portable" build is added to the end of every list.
if(CHECKMILL_X86_64)
  set(webcash_builds avx512 avx2_sha256 avx2 sha256)
  set(bittensor_builds avx512 avx2_sha256 avx2)
  set(ergo_builds avx512 avx2)
  set(integrate_builds avx512 avx2)
  set(assign_builds avx512_vnni avx512 avx2_avxvnni avx2)
  set(pack_builds avx512 avx2)
  set(search_builds avx512_vnni avx512 avx2_avxvnni avx2)

  set(avx2_flags -mavx2 -mfma -mbmi -mbmi2 -mpopcnt)
  set(avx512_flags ${avx2_flags} -mavx512f -mavx512bw -mavx512dq -mavx512vl)
  set(vnni_flags -mavx512vnni)
  set(avxvnni_flags -mavxvnni)
  set(sha256_flags -msha -msse4.1)
  # AVX-VNNI needs gcc 11 with binutils 2.36, or clang 12.
  check_c_source_compiles([[
    #include <immintrin.h>
    __attribute__((target("avxvnni"))) __m256i f(__m256i x) {
        return _mm256_dpbusd_avx_epi32(x, x, x);
    }
    int main(void) { return 0; }]] CHECKMILL_HAS_AVXVNNI)
  if(NOT CHECKMILL_HAS_AVXVNNI)
    list(REMOVE_ITEM assign_builds avx2_avxvnni)
    list(REMOVE_ITEM search_builds avx2_avxvnni)
  endif()
elseif(CHECKMILL_AARCH64)
  set(webcash_builds neon_sha256 neon)
  set(bittensor_builds neon_sha256_sha3 neon_sha256 neon)
  set(ergo_builds neon_sha3 neon)
  set(integrate_builds neon)
  set(assign_builds neon_dotprod neon)
  set(pack_builds neon)
  set(search_builds neon_dotprod neon)

  # On Arm, a single -march flag names all of a build's features, and Apple's compilers need no
  # flag. The SHA-3 and dot-product extensions need Armv8.2.
  if(NOT APPLE)
    set(neon_sha256_flags -march=armv8-a+crypto)
    set(neon_sha3_flags -march=armv8.2-a+sha3)
    set(neon_sha256_sha3_flags -march=armv8.2-a+crypto+sha3)
    set(neon_dotprod_flags -march=armv8.2-a+dotprod)
  endif()
endif()

set(workloads webcash bittensor ergo integrate assign pack search)
# A kernel is in the folder of its own name, unless another is given here.
set(pack_folder index/store)
set(search_folder index/search)

# add_cpu_kernels(PREFIX FOLDER WORKLOADS name... [MATCHING regex] [EMULATED target])
#
# Compiles FOLDER/<name>/kernel.c once for each of the workload's builds, and generates the lists of
# builds that os/builds.h describes. With MATCHING, only the builds whose names match are made, and
# the portable one. With EMULATED, they get the compile options of `target` instead of their own CPU
# flags. The objects are returned in the variable `kernel_objects`.
function(add_cpu_kernels prefix folder)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "MATCHING;EMULATED" "WORKLOADS")
  set(targets ${prefix}_builds)
  set(text "/* Made by CpuKernels.cmake. */\n")
  foreach(workload IN LISTS arg_WORKLOADS)
    set(builds ${${workload}_builds})
    set(subfolder ${workload})
    if(DEFINED ${workload}_folder)
      set(subfolder ${${workload}_folder})
    endif()
    if(arg_MATCHING)
      list(FILTER builds INCLUDE REGEX "${arg_MATCHING}")
    endif()
    string(APPEND text "\n#include \"${subfolder}/kernel.h\"\n")
    set(rows "")
    foreach(build IN LISTS builds ITEMS portable)
      string(REPLACE "_" ";" features ${build})
      string(TOUPPER "${features}" names)
      if(NOT TARGET ${prefix}_${build})
        add_library(${prefix}_${build} OBJECT)
        list(APPEND targets ${prefix}_${build})
        list(TRANSFORM names PREPEND WITH_ OUTPUT_VARIABLE definitions)
        target_compile_definitions(${prefix}_${build} PRIVATE BUILD=${build} ${definitions})
        if(arg_EMULATED)
          target_link_libraries(${prefix}_${build} PRIVATE ${arg_EMULATED})
        else()
          foreach(feature IN LISTS features ITEMS ${build})
            target_compile_options(${prefix}_${build} PRIVATE ${${feature}_flags})
          endforeach()
        endif()
      endif()
      target_sources(${prefix}_${build} PRIVATE ${folder}/${subfolder}/kernel.c)
      list(JOIN names " | CPU_" needs)
      string(APPEND text "extern const ${workload}_kernel cmill_${workload}_kernel_${build};\n")
      string(APPEND rows "    {\"${build}\", CPU_${needs}, &cmill_${workload}_kernel_${build}},\n")
    endforeach()
    string(APPEND text "const kernel_build cmill_${workload}_builds[] = {\n${rows}    {0}};\n")
  endforeach()
  file(CONFIGURE OUTPUT ${prefix}_builds.c CONTENT "${text}")
  add_library(${prefix}_builds OBJECT ${CMAKE_CURRENT_BINARY_DIR}/${prefix}_builds.c)

  set(kernel_objects "")
  foreach(target IN LISTS targets)
    target_include_directories(${target} PRIVATE
      ${folder} ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
    list(APPEND kernel_objects $<TARGET_OBJECTS:${target}>)
  endforeach()
  set(kernel_objects ${kernel_objects} PARENT_SCOPE)
endfunction()
