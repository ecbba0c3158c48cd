# Defines the function that embeds a GPU kernel in the library:
#
#   embed_gpu_kernel(NAME [RESIDENT | POINTERS | TENSOR] SOURCES...)
#
# It adds a rule that makes a C file from the sources (see EmbedKernel.cmake), and appends that file
# to the list `embedded`. The options are:
#
#   RESIDENT  Also build a form for CUDA that stays running and takes its work from a ring buffer.
#   POINTERS  The kernel may use pointers and float64, so it is built only for CUDA.
#   TENSOR    As POINTERS, but it also uses tensor cores, and needs compute capability 8.0.
#
# The global property GPU_KERNEL_TEXTS lists the joined texts of all kernels, for the tests'
# stand-in drivers and for the kernel report. CUDA_KERNEL_TEXTS lists those that are built only for
# CUDA.
set(embedded "")
function(embed_gpu_kernel name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "RESIDENT;POINTERS;TENSOR" "" "")
  set(sources gpu/cuda/prelude.gpu gpu/metal/prelude.gpu gpu/opencl/prelude.gpu
              gpu/webgpu/prelude.gpu gpu/prelude.gpu ${arg_UNPARSED_ARGUMENTS})
  set(nvcc ${nvcc_command})
  set(glslang $<$<BOOL:${has_webgpu}>:${GLSLANG}>)
  if(arg_POINTERS OR arg_TENSOR)
    set(sources gpu/cuda/prelude.gpu gpu/prelude.gpu ${arg_UNPARSED_ARGUMENTS})
    set(glslang "")
    set_property(GLOBAL APPEND PROPERTY CUDA_KERNEL_TEXTS ${CMAKE_CURRENT_BINARY_DIR}/gpu/${name}.cu)
  endif()
  if(arg_TENSOR)
    list(INSERT sources 1 gpu/cuda/tensor.gpu)
    list(TRANSFORM nvcc REPLACE "compute_75(,sm_75)?" compute_80)
  endif()
  list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/gpu/${name})
  set(texts ${stem}.cu)
  set(ring "")
  if(arg_RESIDENT)
    set(ring gpu/cuda/ring_layout.h gpu/cuda/ring.gpu)
    list(TRANSFORM ring PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
    list(APPEND texts ${stem}_ring.cu)
  endif()
  set(script ${PROJECT_SOURCE_DIR}/cmake/EmbedKernel.cmake)
  add_custom_command(OUTPUT ${stem}.c BYPRODUCTS ${texts}
    DEPENDS ${sources} ${ring} ${script} $<$<BOOL:${has_cuda}>:${NVCC}>
    COMMAND ${CMAKE_COMMAND} -DNAME=${name} "-DSOURCES=${sources}" "-DRING_SOURCES=${ring}"
            -DOUTPUT=${stem} -DGLSLANG=${glslang} "-DNVCC=${nvcc}" -P ${script}
    VERBATIM)
  set(embedded ${embedded} ${stem}.c PARENT_SCOPE)
  set_property(GLOBAL APPEND PROPERTY GPU_KERNEL_TEXTS ${texts})
endfunction()
