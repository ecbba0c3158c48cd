# The flags and libraries of a build for Windows, and the list of what its DLL exports.
if(NOT MINGW)
  message(FATAL_ERROR "For Windows, checkmill is built with MinGW-w64; see docs/windows.md.")
endif()

add_compile_definitions(_WIN32_WINNT=0x0A00 WIN32_LEAN_AND_MEAN UTF8PROC_STATIC)
include_directories(SYSTEM ${CMAKE_CURRENT_LIST_DIR}/windows/include)
if(CMAKE_C_COMPILER_ID STREQUAL GNU)
  # gcc aligns the Windows stack to only 16 bytes, yet stores wider vectors on it with instructions
  # that fault unless they are aligned (its bug 54412). The assembler replaces those instructions.
  add_compile_options(-Wa,-muse-unaligned-vector-move)
  # gcc checks the formats of its built-in functions by the rules of the old C runtime.
  foreach(function printf fprintf snprintf vprintf vfprintf vsnprintf sscanf)
    add_compile_options(-fno-builtin-${function})
  endforeach()
endif()
# The main thread gets as much stack as on Linux.
add_link_options(-Wl,--stack,8388608)
set(system_libraries ntdll advapi32)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# The DLL's exports are listed in a file instead of being marked in the code, because the static
# library is made from the same object files and must export nothing.
file(GLOB headers ${PROJECT_SOURCE_DIR}/include/checkmill/*.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${headers})
set(exports "EXPORTS\n")
foreach(header IN LISTS headers)
  file(READ ${header} text)
  string(REGEX MATCHALL "\nCMILL_API[^(]+" declarations "${text}")
  list(TRANSFORM declarations REPLACE ".*[ *\n](cmill_[a-z0-9_]+)$" "\\1\n")
  string(APPEND exports ${declarations})
endforeach()
set(exports_file ${PROJECT_BINARY_DIR}/checkmill.def)
file(CONFIGURE OUTPUT ${exports_file} CONTENT "${exports}")

# The libraries that are loaded at run time go where os/windows/library.c looks for them.
find_path(WINDOWS_LIBRARIES libcurl.dll PATHS /bin DOC "The folder of the DLLs to ship")
if(WINDOWS_LIBRARIES)
  file(GLOB run_time_libraries ${WINDOWS_LIBRARIES}/*.dll)
  list(FILTER run_time_libraries EXCLUDE REGEX cmocka)
  file(COPY ${run_time_libraries} DESTINATION ${PROJECT_BINARY_DIR}/checkmill-libraries)
endif()
