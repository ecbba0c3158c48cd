# Stand-ins for runtimes that need hardware. They are for tests alone, and are never installed.
find_package(Threads REQUIRED)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand-in)
set(CMAKE_C_VISIBILITY_PRESET default)
include_directories(. ../../src ../../include)
# ThreadSanitizer cannot follow fibers, and would take a GPU's volatile words for races.
add_compile_options(-fno-sanitize=thread)

get_property(texts GLOBAL PROPERTY GPU_KERNEL_TEXTS)
set(kernels "")
foreach(text IN LISTS texts ITEMS ${CMAKE_CURRENT_SOURCE_DIR}/spin.gpu)
  get_filename_component(name ${text} NAME_WE)
  file(CONFIGURE OUTPUT ${name}.c CONTENT
       "#include \"device_code.h\"\n#include \"${text}\"\n#include \"entry.h\"\n")
  list(APPEND kernels ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
endforeach()
# The text is not written to the host's standard of warnings, and it is large.
set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS "-w;-O2;-fno-strict-aliasing")
# Sanitizers slow a kernel many times over, so they get only those that Oclgrind never runs.
set(checked_elsewhere ${kernels})
list(FILTER checked_elsewhere EXCLUDE
     REGEX "(_ring|index_sums|assign_(centre|rank_scores|gather|round|screen|refine|redo|merge|winner|pack))\\.c$")
set_property(SOURCE grid.c warp.c ${checked_elsewhere} APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=all)
add_library(stand_in_machine OBJECT grid.c queue.c rules.c warp.c ${kernels})
add_dependencies(stand_in_machine checkmill_gpu_kernels)
target_link_libraries(stand_in_machine PUBLIC Threads::Threads m)

if(has_cuda)
  add_library(stand_in_cuda SHARED cuda_devices.c cuda_memory.c cuda_order.c cuda_work.c)
  target_include_directories(stand_in_cuda SYSTEM PUBLIC ${CUDA_INCLUDE_DIR})
  target_link_libraries(stand_in_cuda PRIVATE stand_in_machine)
  set_target_properties(stand_in_cuda PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
endif()
if(has_cublas)
  file(STRINGS ${CUDA_INCLUDE_DIR}/cublas_api.h major REGEX "define CUBLAS_VER_MAJOR")
  string(REGEX MATCH "[0-9]+" major "${major}")
  add_library(stand_in_cublas SHARED cublas.c)
  target_link_libraries(stand_in_cublas PRIVATE stand_in_cuda)
  set_target_properties(stand_in_cublas PROPERTIES OUTPUT_NAME cublas SOVERSION ${major})
endif()
if(CHECKMILL_TESTS)
  add_library(stand_in_metal SHARED metal.c objc.c)
  target_link_libraries(stand_in_metal PRIVATE stand_in_machine)
endif()
