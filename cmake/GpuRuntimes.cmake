# Finds the headers and compilers of the GPU runtimes, and sets has_cuda, has_cublas, has_opencl and
# has_webgpu. The runtimes' libraries are never linked, since checkmill loads them at run time.
set(conda ${PROJECT_SOURCE_DIR}/.deps/conda)
# This glob makes an existing build folder configure itself again when scripts/setup has installed
# more dependencies. The brackets turn each plain file name into a pattern.
file(GLOB installed CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/.deps/*/complet[e]
     /usr/include/CL/c[l].h)

set(has_opencl OFF)
if(CHECKMILL_OPENCL)
  include(CheckIncludeFile)
  unset(CHECKMILL_OPENCL_HEADER CACHE)
  set(CMAKE_REQUIRED_QUIET ON)
  check_include_file(CL/cl.h CHECKMILL_OPENCL_HEADER)
  if(CHECKMILL_OPENCL_HEADER OR APPLE)
    set(has_opencl ON)
  endif()
endif()

set(has_webgpu OFF)
if(CHECKMILL_WEBGPU AND (WIN32 OR NOT CMAKE_CROSSCOMPILING))
  find_path(WGPU_INCLUDE_DIR wgpu.h HINTS ${conda}/include PATH_SUFFIXES webgpu)
  find_library(WGPU_LIBRARY wgpu_native HINTS ${conda}/lib)
  find_program(GLSLANG glslangValidator HINTS ${conda}/bin)
  find_path(VULKAN_INCLUDE_DIR vulkan/vulkan_core.h HINTS ${conda}/include)
  if(WGPU_INCLUDE_DIR AND GLSLANG)
    set(has_webgpu ON)
  endif()
endif()

set(has_cuda OFF)
set(has_cublas OFF)
set(nvcc_command "")
set(cuda_capabilities "") # those of CHECKMILL_CUDA_ARCHITECTURES that nvcc knows
if(CHECKMILL_CUDA AND NOT CMAKE_CROSSCOMPILING)
  find_program(NVCC nvcc PATHS ENV CUDA_HOME /usr/local/cuda ${PROJECT_SOURCE_DIR}/.deps/cuda
               PATH_SUFFIXES bin)
endif()
if(CHECKMILL_CUDA AND NVCC)
  file(REAL_PATH ${NVCC} real_nvcc)
  get_filename_component(toolkit ${real_nvcc}/../.. ABSOLUTE)
  file(GLOB target_folders ${toolkit}/targets/*/include)
  unset(CUDA_INCLUDE_DIR CACHE) # Search again, in case nvcc has changed.
  unset(CUBLAS_LIBRARY CACHE)
  find_path(CUDA_INCLUDE_DIR cuda.h HINTS ${target_folders} ${toolkit}/include
            NO_CMAKE_FIND_ROOT_PATH)
  find_library(CUBLAS_LIBRARY cublas HINTS ${CUDA_INCLUDE_DIR}/../lib ${toolkit}/lib64)
  # Building needs only the headers. The loader then looks the library up by name.
  if(NOT CUBLAS_LIBRARY)
    set(CUBLAS_LIBRARY libcublas.so)
  endif()
  execute_process(COMMAND ${NVCC} --list-gpu-code OUTPUT_VARIABLE known ERROR_QUIET)
  set(codes "")
  foreach(capability IN LISTS CHECKMILL_CUDA_ARCHITECTURES)
    if(known MATCHES "sm_${capability}\n")
      list(APPEND cuda_capabilities ${capability})
      string(APPEND codes ",sm_${capability}")
    endif()
  endforeach()
  # An nvcc from conda-forge should use the host compiler that was installed with it, if there is
  # one.
  set(nvcc_program ${NVCC})
  if(EXISTS ${toolkit}/conda-meta AND EXISTS ${toolkit}/bin/g++)
    list(APPEND nvcc_program -ccbin=${toolkit}/bin/g++)
  endif()
  # A system's nvcc may not work with its host compiler. Try it first, so that the rest of checkmill
  # still builds in that case.
  set(probe ${PROJECT_BINARY_DIR}/nvcc_probe)
  file(WRITE ${probe}.cu "#include <stdint.h>\n__global__ void probe() {}\n")
  execute_process(COMMAND ${nvcc_program} -ptx -arch=compute_75 -o ${probe}.ptx ${probe}.cu
                  RESULT_VARIABLE failed OUTPUT_QUIET ERROR_VARIABLE complaint)
  if(CUDA_INCLUDE_DIR AND NOT failed)
    set(has_cuda ON)
    # The code for every listed card is compiled from one PTX. The PTX also stays in the fatbin, so
    # that the driver can compile it for newer cards.
    set(nvcc_command ${nvcc_program} -arch=compute_75 -code=compute_75${codes})
    if(EXISTS ${CUDA_INCLUDE_DIR}/cublas_v2.h)
      set(has_cublas ON)
    endif()
  else()
    message(WARNING "Building without CUDA: ${NVCC} does not work, or has no cuda.h. ${complaint}")
  endif()
endif()
message(STATUS "GPU back ends: CUDA ${has_cuda}, OpenCL ${has_opencl}, WebGPU ${has_webgpu}")

if(CHECKMILL_REQUIRE_BACK_ENDS)
  if(CHECKMILL_CUDA AND NOT has_cublas)
    message(FATAL_ERROR "The CUDA back end needs a working nvcc, cuda.h and cublas_v2.h.")
  elseif(CHECKMILL_OPENCL AND NOT has_opencl)
    message(FATAL_ERROR "The OpenCL back end needs CL/cl.h.")
  elseif(CHECKMILL_WEBGPU AND NOT (has_webgpu AND VULKAN_INCLUDE_DIR))
    message(FATAL_ERROR "The WebGPU back end needs glslangValidator, wgpu.h and Vulkan's headers.")
  endif()
endif()
