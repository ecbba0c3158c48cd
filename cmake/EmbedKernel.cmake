# Run with -P. Joins SOURCES into the text of the GPU kernel NAME, and writes it to OUTPUT.c as a
# gpu_kernel (src/gpu/backend.h): with SPIR-V for each group size if GLSLANG is set, and with a
# fatbin if NVCC is. RING_SOURCES, if any, make a resident form of it too. The text is left in
# OUTPUT.cu and OUTPUT_ring.cu.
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

function(run)
  execute_process(COMMAND ${ARGN} RESULT_VARIABLE failed OUTPUT_VARIABLE log ERROR_VARIABLE log)
  if(failed)
    message(FATAL_ERROR "${log}")
  endif()
endfunction()

# Adds the fatbin of STEM.cu to `code`, as the array `name`. Without nvcc, `name` is null.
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

# As numbers, since C11 promises strings of only 4,095 characters. The text is ASCII.
string(HEX "${text}" bytes)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
set(code "#include \"gpu/backend.h\"\n\nstatic const char text[] = {${bytes}0};\n")

set(modules "{0}")
if(GLSLANG)
  set(modules "")
  # GLSL names a struct without the keyword.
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
