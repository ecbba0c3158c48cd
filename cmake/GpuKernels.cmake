# embed_gpu_kernel(NAME [RESIDENT | TENSOR] SOURCES...) adds a kernel's C file to the list `embedded`.
# The global property GPU_KERNEL_TEXTS lists the joined texts, for the stand-ins and the kernel report.
# A TENSOR kernel is built for CUDA alone, from compute capability 8.0 on, and is also listed in
# TENSOR_KERNEL_TEXTS.
set(embedded "")
function(embed_gpu_kernel name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "RESIDENT;TENSOR" "" "")
  set(sources device/cuda/prelude.gpu device/metal/prelude.gpu device/opencl/prelude.gpu
              device/webgpu/prelude.gpu device/prelude.gpu ${arg_UNPARSED_ARGUMENTS})
  set(nvcc ${nvcc_command})
  set(glslang $<$<BOOL:${has_webgpu}>:${GLSLANG}>)
  if(arg_TENSOR)
    set(sources device/cuda/prelude.gpu device/cuda/tensor.gpu device/prelude.gpu
                ${arg_UNPARSED_ARGUMENTS})
    list(TRANSFORM nvcc REPLACE "compute_75(,sm_75)?" compute_80)
    set(glslang "")
    set_property(GLOBAL APPEND PROPERTY TENSOR_KERNEL_TEXTS
                 ${CMAKE_CURRENT_BINARY_DIR}/gpu/${name}.cu)
  endif()
  list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/gpu/${name})
  set(texts ${stem}.cu)
  set(ring "")
  if(arg_RESIDENT)
    set(ring device/cuda/ring_layout.h device/cuda/ring.gpu)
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
