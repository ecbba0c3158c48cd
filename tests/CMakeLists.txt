# Builds the tests that are written in C, and lists them for ctest.
find_package(Threads REQUIRED)
if(WIN32)
  # cmocka is among the cross-built libraries, and the oracles are among conda-forge's.
  set(conda ${PROJECT_SOURCE_DIR}/.deps/windows-conda/Library)
  find_library(cmocka cmocka REQUIRED)
  add_library(oracles INTERFACE)
  target_include_directories(oracles SYSTEM INTERFACE ${conda}/include)
  target_link_libraries(oracles INTERFACE ${conda}/lib/libcrypto.lib ${conda}/lib/libsodium.lib)
  set(oracles oracles)
else()
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
  pkg_check_modules(ORACLES REQUIRED IMPORTED_TARGET libcrypto libsodium)
  set(cmocka PkgConfig::CMOCKA)
  set(oracles PkgConfig::ORACLES)
endif()

set(stand_ins LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/stand-in)

add_library(test_support OBJECT unit/support.c unit/plaid_data.c)
target_include_directories(test_support PUBLIC ../src ../include)
target_link_libraries(test_support PUBLIC ${cmocka} Threads::Threads m)
if(WIN32)
  target_sources(test_support PRIVATE windows/posix_calls.c)
  target_include_directories(test_support SYSTEM PUBLIC windows/include ${CMAKE_FIND_ROOT_PATH}/include)
endif()

function(add_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LIBRARIES")
  add_executable(test_${name} ${arg_SOURCES})
  target_link_libraries(test_${name} PRIVATE test_support ${arg_LIBRARIES})
endfunction()

function(add_unit_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "THREADED" "" "")
  add_test_program(${name} ${arg_UNPARSED_ARGUMENTS})
  add_test(NAME ${name} COMMAND test_${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
  if(arg_THREADED)
    set_tests_properties(${name} PROPERTIES LABELS threaded)
  endif()
endfunction()

add_unit_test(base SOURCES unit/test_base.c LIBRARIES checkmill_static)
add_unit_test(references SOURCES unit/test_references.c LIBRARIES checkmill_static ${oracles})
set(kernel_checks
  unit/kernels/index.c unit/kernels/main.c unit/kernels/assign.c unit/kernels/integrate.c
  unit/kernels/pruned.c unit/kernels/scans.c unit/kernels/search_bytes.c)
add_unit_test(kernels SOURCES ${kernel_checks} LIBRARIES checkmill_static)
if(CHECKMILL_X86_64 AND CHECKMILL_EMULATED_TESTS)
  add_library(emulation INTERFACE)
  target_include_directories(emulation SYSTEM INTERFACE unit/emulated)
  target_compile_options(emulation INTERFACE ${avx2_flags} -O1 -Wno-psabi)
  # Its lists of builds take the place of the library's.
  add_cpu_kernels(emulated ${PROJECT_SOURCE_DIR}/src WORKLOADS ${workloads}
    MATCHING "avx512|avxvnni" EMULATED emulation)
  add_test_program(emulated_kernels SOURCES ${kernel_checks} ${kernel_objects}
    LIBRARIES checkmill_static)
  target_compile_definitions(test_emulated_kernels PRIVATE EMULATED)
  add_test(NAME emulated_kernels COMMAND test_emulated_kernels "*: avx*")
endif()
add_unit_test(checking SOURCES unit/test_checking.c LIBRARIES checkmill_static)
add_unit_test(devices SOURCES unit/test_devices.c LIBRARIES checkmill_static)
add_unit_test(scheduler THREADED SOURCES unit/test_scheduler.c LIBRARIES checkmill_static)
add_unit_test(api_scans THREADED SOURCES unit/test_api_scans.c LIBRARIES checkmill_shared)
add_unit_test(api_arrays THREADED SOURCES unit/test_api_arrays.c LIBRARIES checkmill_shared)
add_unit_test(api_integrate THREADED SOURCES unit/test_api_integrate.c LIBRARIES checkmill_shared)
add_unit_test(api_index THREADED SOURCES unit/test_api_index.c LIBRARIES checkmill_static)
if(has_collections)
  # The suite must share its SQLite with the library, and the DLL has one of its own.
  add_unit_test(api_collection THREADED SOURCES unit/test_api_collection.c
    LIBRARIES checkmill_$<IF:$<BOOL:${WIN32}>,static,shared> checkmill_database ${database_libraries})
endif()
add_unit_test(float_mode THREADED SOURCES unit/test_float_mode.c LIBRARIES checkmill_static)
add_unit_test(text SOURCES unit/test_text.c LIBRARIES checkmill_static checkmill_text)
if(CHECKMILL_CLI)
  add_unit_test(protocols SOURCES unit/test_protocols.c LIBRARIES checkmill_protocols)
endif()
if(CHECKMILL_CLI AND WIN32)
  add_unit_test(windows SOURCES windows/test_system.c LIBRARIES checkmill_program)
  if(has_cuda)
    add_library(nvcuda MODULE windows/nvcuda.c)
    target_include_directories(nvcuda PRIVATE ../src ../include)
    target_include_directories(nvcuda SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
    set_target_properties(nvcuda PROPERTIES
      PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/stand-in)
    target_include_directories(test_windows SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
    target_compile_definitions(test_windows PRIVATE CUDA_STAND_IN="$<TARGET_FILE:nvcuda>")
  endif()
  add_executable(restarter windows/restarter.c)
  target_link_libraries(restarter PRIVATE checkmill_program)
endif()

add_executable(run_selftest run_selftest.c)
target_link_libraries(run_selftest PRIVATE checkmill_shared)
add_test(NAME selftest COMMAND run_selftest)

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  set(allocators aligned_alloc calloc fopen free iconv_open malloc mmap munmap opendir pthread_create
    realloc)
  list(TRANSFORM allocators PREPEND -Wl,--wrap=)
  add_test_program(allocations LIBRARIES checkmill_static ${allocators} ${CMAKE_DL_LIBS}
    SOURCES unit/allocations/borrowing.c unit/allocations/main.c unit/allocations/scarcity.c
            unit/allocations/tours.c)
  if(has_collections)
    target_sources(test_allocations PRIVATE unit/allocations/collections.c)
    target_compile_definitions(test_allocations PRIVATE HAVE_COLLECTIONS)
    target_link_libraries(test_allocations PRIVATE checkmill_database)
  endif()
  function(add_allocation_test name device tours)
    file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name})
    add_test(NAME ${name} COMMAND test_allocations ${device} ${tours}
             WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${name})
    set_tests_properties(${name} PROPERTIES TIMEOUT 1200 LABELS "${ARGN}" ENVIRONMENT
      "OCL_ICD_VENDORS=/nonexistent;CHECKMILL_WGPU_LIBRARY=/nonexistent;${stand_ins}")
  endfunction()
  add_allocation_test(allocations cpu *)
  if(has_cuda)
    add_allocation_test(cuda_allocations cuda:0 webcash gpu)
    add_allocation_test(all_cuda_allocations cuda:0 * gpu)
  endif()

  add_library(nvml_stand_in SHARED stand_in/nvml.c)
  set_target_properties(nvml_stand_in PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1
    C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/nvml)

  add_library(mishaps SHARED cli/mishaps.c)
  set_target_properties(mishaps PROPERTIES
    C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endif()

add_subdirectory(gpu)
if(CHECKMILL_FUZZERS)
  add_subdirectory(fuzz)
endif()

if(WIN32 AND CHECKMILL_CLI)
  # The command's tests start this script in place of the command.
  file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/checkmill
    CONTENT "#!/bin/sh\nexec '${CMAKE_CROSSCOMPILING_EMULATOR}' '$<TARGET_FILE:checkmill>' \"$@\"\n"
    FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
endif()
