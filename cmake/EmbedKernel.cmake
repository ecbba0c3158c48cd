# Turns one GPU kernel into a C file. GpuKernels.cmake runs this script at build time, with cmake
# -P.
#
# It joins the files in SOURCES into the text of the kernel NAME, and writes OUTPUT.c, which defines
# a gpu_kernel (see src/gpu/backend.h). If GLSLANG is set, that includes SPIR-V for each group size.
# If NVCC is set, it includes a CUDA fatbin. If there are RING_SOURCES, it also includes a resident
# form of the kernel, which stays running and takes its work from a ring buffer. The joined texts
# are left in OUTPUT.cu and OUTPUT_ring.cu.

# Sets `variable` to the contents of the given files, without the headers' include directives.
function(join_sources variable)
  set(joined "")
  foreach(source IN LISTS ARGN)
    file(READ ${source} part)
    if(source MATCHES "\\.h$")
      string(REGEX REPLACE "#include [^\n]*" "" part "${part}")
    endif()
    string(APPEND joined "${part}\n")
  endforeach()
  set(${variable} "${joined}" PARENT_SCOPE)
endfunction()

# Runs a command, and stops the build with its output if it fails.
function(run)
  execute_process(COMMAND ${ARGN} RESULT_VARIABLE failed OUTPUT_VARIABLE log ERROR_VARIABLE log)
  if(failed)
    message(FATAL_ERROR "${log}")
  endif()
endfunction()

# Compiles STEM.cu to a fatbin, and appends that to `code` as the C array `name`. If there is no
# nvcc or no such file, `name` is defined as NULL.
function(add_fatbin name stem)
  if(NVCC AND EXISTS ${stem}.cu)
    run(${NVCC} -fatbin -Xfatbin=-compress-all -DGROUP=256u -o ${stem}.fatbin ${stem}.cu)
    file(READ ${stem}.fatbin bytes HEX)
    string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
    set(code "${code}static const _Alignas(16) uint8_t ${name}[] = {${bytes}};\n" PARENT_SCOPE)
  else()
    set(code "${code}#define ${name} NULL\n" PARENT_SCOPE)
  endif()
endfunction()

join_sources(text ${SOURCES})
string(REGEX MATCH "\nKERNEL\\(([A-Za-z_]+)\\)" ignored "${text}")
string(PREPEND text "#define KERNEL_NAME ${NAME}\n#define KERNEL_PARAMS ${CMAKE_MATCH_1}\n")
file(WRITE ${OUTPUT}.cu "${text}")
if(RING_SOURCES)
  join_sources(ring ${RING_SOURCES})
  string(REPLACE "KERNEL_NAME ${NAME}" "KERNEL_NAME ${NAME}_ring" resident "${text}${ring}")
  file(WRITE ${OUTPUT}_ring.cu "#define RESIDENT\n${resident}")
endif()

# Count the buffers in the kernel's BUFFERS list, and make a bit mask of those that it writes.
set(buffer_count 0)
set(outputs 0)
string(REGEX REPLACE "^.*\n#define BUFFERS" "" buffer_list "${text}")
string(REGEX MATCHALL "X\\([0-9], (INPUT|CONSTANT|OUTPUT)" buffers "${buffer_list}")
foreach(buffer IN LISTS buffers)
  if(buffer MATCHES "OUTPUT")
    math(EXPR outputs "${outputs} | (1 << ${buffer_count})")
  endif()
  math(EXPR buffer_count "${buffer_count} + 1")
endforeach()

# The text is embedded as an array of numbers, because C11 guarantees string literals of only 4,095
# characters. It must be ASCII.
string(HEX "${text}" bytes)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
set(code "#include \"gpu/backend.h\"\n\nstatic const char text[] = {${bytes}0};\n")

set(modules "{0}")
if(GLSLANG)
  set(modules "")
  # GLSL refers to a struct type without the keyword `struct`.
  string(REGEX REPLACE "struct ([a-z_]+(,| [a-z_]+;))" "\\1" glsl "${text}")
  file(WRITE ${OUTPUT}.comp
       "#version 450\n#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require\n${glsl}")
  foreach(group 64 128 256)
    run(${GLSLANG} -V -g0 -x -DGROUP=${group}u -o ${OUTPUT}.words ${OUTPUT}.comp)
    file(READ ${OUTPUT}.words words)
    string(APPEND code "static const uint32_t spirv_${group}[] = {\n${words}};\n")
    string(APPEND modules "{spirv_${group}, COUNT_OF(spirv_${group})}, ")
  endforeach()
endif()

add_fatbin(fatbin ${OUTPUT})
add_fatbin(ring_fatbin ${OUTPUT}_ring)

file(WRITE ${OUTPUT}.c "${code}
const gpu_kernel cmill_${NAME}_gpu = {\"${NAME}\", text, {${modules}}, fatbin, ring_fatbin,
                                      ${buffer_count}, ${outputs}};
")
