# Builds the GPU suites, and the faulty drivers that some of them use.

# A suite whose runtime is missing exits with 77, and is reported as skipped.
function(add_gpu_suite name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "COMMAND;ENVIRONMENT;LABELS")
  add_test(NAME ${name} COMMAND ${arg_COMMAND})
  if(name MATCHES "^(cuda|cuda_plain|metal|oclgrind)$") # the longest suites start first
    set_tests_properties(${name} PROPERTIES COST 100)
  endif()
  set_tests_properties(${name} PROPERTIES
    SKIP_RETURN_CODE 77 TIMEOUT 1200 ENVIRONMENT "${arg_ENVIRONMENT}" LABELS "gpu;${arg_LABELS}")
endfunction()

add_test_program(conformance SOURCES jobs.c test_conformance.c LIBRARIES checkmill_shared)
add_gpu_suite(opencl COMMAND test_conformance opencl ENVIRONMENT "POCL_DEVICES=pthread pthread")
if(WIN32) # Wine passes OpenCL on to the host. The other suites need drivers or stand-ins for Linux.
  return()
endif()
add_gpu_suite(webgpu COMMAND test_conformance webgpu)
find_file(OCLGRIND_DRIVER liboclgrind-rt-icd.so PATHS /usr/lib /usr/local/lib PATH_SUFFIXES oclgrind)
add_gpu_suite(oclgrind COMMAND test_conformance opencl --simulator LABELS simulator ENVIRONMENT
  OCL_ICD_VENDORS=${OCLGRIND_DRIVER} OCLGRIND_DATA_RACES=1 OCLGRIND_CHECK_API=1
  OCLGRIND_LOG=${CMAKE_CURRENT_BINARY_DIR}/oclgrind.log)

add_gpu_suite(amd_rotations LABELS simulator COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/amd_rotations/check)

find_library(OPENCL_LOADER OpenCL)
if(has_opencl AND OPENCL_LOADER AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
  add_library(faulty_opencl SHARED faulty/driver.c faulty/lies.c)
  target_include_directories(faulty_opencl PRIVATE ../../src ../../include)
  target_compile_definitions(faulty_opencl PRIVATE REAL_LOADER="${OPENCL_LOADER}")
  target_link_libraries(faulty_opencl PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  set_target_properties(faulty_opencl PROPERTIES OUTPUT_NAME OpenCL SOVERSION 1
    C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/faulty)
  set(faulty_driver $<TARGET_FILE:faulty_opencl>)
endif()
find_library(LAVAPIPE vulkan_lvp HINTS ${PROJECT_SOURCE_DIR}/.deps/conda/lib)
if(has_webgpu AND VULKAN_INCLUDE_DIR AND LAVAPIPE AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
  add_library(faulty_vulkan SHARED faulty/vulkan.c)
  target_include_directories(faulty_vulkan SYSTEM PRIVATE ${VULKAN_INCLUDE_DIR})
  target_compile_definitions(faulty_vulkan PRIVATE REAL_DRIVER="${LAVAPIPE}")
  target_link_libraries(faulty_vulkan PRIVATE ${CMAKE_DL_LIBS})
  set_target_properties(faulty_vulkan PROPERTIES
    C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/faulty)
endif()
foreach(suite faults sharing)
  add_test_program(${suite} SOURCES jobs.c rig.c test_${suite}.c
                   LIBRARIES checkmill_shared ${CMAKE_DL_LIBS})
  add_gpu_suite(${suite} COMMAND test_${suite} ${faulty_driver} LABELS threaded
                ENVIRONMENT "POCL_DEVICES=pthread pthread")
endforeach()
add_gpu_suite(failed_calls COMMAND test_faults ${faulty_driver} --calls
              ENVIRONMENT "POCL_DEVICES=pthread pthread")

# These suites run on the stand-ins.
if(has_cuda AND has_cublas)
  add_gpu_suite(cuda COMMAND test_conformance cuda sgemm=1,tensor=1 ENVIRONMENT ${stand_ins})
  add_gpu_suite(cuda_plain COMMAND test_conformance cuda:1 ring=0,sgemm=0,tensor=0
                ENVIRONMENT ${stand_ins})
  # The library takes cuBLAS 12 or 13. This is a stand-in for the version that is not the headers'.
  get_target_property(major stand_in_cublas SOVERSION)
  math(EXPR other_major "12 + 13 - ${major}")
  add_library(stand_in_other_cublas SHARED ../stand_in/cublas.c)
  target_include_directories(stand_in_other_cublas PRIVATE ../../src ../../include)
  target_compile_definitions(stand_in_other_cublas PRIVATE STAND_IN_CUBLAS_MAJOR=${other_major})
  target_compile_options(stand_in_other_cublas PRIVATE -fno-sanitize=thread)
  target_link_libraries(stand_in_other_cublas PRIVATE stand_in_cuda)
  set_target_properties(stand_in_other_cublas PROPERTIES OUTPUT_NAME cublas SOVERSION ${other_major}
    C_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand-in)
  foreach(suite cuda_borrowing cuda_builds cuda_host cuda_refusals cuda_ring cuda_rules cuda_streams
                cuda_tensor)
    add_test_program(${suite} SOURCES jobs.c stand_in_rig.c test_${suite}.c
                     LIBRARIES checkmill_static stand_in_cuda)
    add_gpu_suite(${suite} COMMAND test_${suite} ENVIRONMENT ${stand_ins} LABELS threaded)
  endforeach()
else()
  add_gpu_suite(cuda COMMAND test_conformance cuda:999999)
endif()

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # Linked first, these take the place of the library's own Metal back end, which is absent here,
  # and choose among the back ends as on a Mac.
  add_library(metal_backend OBJECT
    ../../src/gpu/backend_list.c ../../src/gpu/metal/listing.c ../../src/gpu/metal/metal.c)
  target_include_directories(metal_backend PRIVATE ../../src ../../include)
  target_compile_definitions(metal_backend PRIVATE HAVE_METAL ON_MACOS
    METAL_LIBRARY="$<TARGET_FILE:stand_in_metal>" OBJC_LIBRARY=METAL_LIBRARY)
  set(on_metal LIBRARIES metal_backend checkmill_static stand_in_metal)
  add_test_program(metal SOURCES jobs.c test_conformance.c ${on_metal})
  add_gpu_suite(metal COMMAND test_metal metal group=256)
  add_test_program(metal_host SOURCES jobs.c stand_in_rig.c test_metal_host.c ${on_metal})
  add_gpu_suite(metal_host COMMAND test_metal_host)
endif()
get_property(texts GLOBAL PROPERTY GPU_KERNEL_TEXTS)
get_property(cuda_texts GLOBAL PROPERTY CUDA_KERNEL_TEXTS)
list(REMOVE_ITEM texts ${cuda_texts})
list(FILTER texts EXCLUDE REGEX "_ring")
add_gpu_suite(metal_syntax LABELS simulator
              COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/metal_syntax/check ${texts})
