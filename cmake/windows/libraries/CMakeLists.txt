# Cross-builds the libraries that checkmill needs on Windows and that conda-forge has no suitable
# build of. SOURCES is the folder in which scripts/windows-libraries has unpacked Debian's sources.
cmake_minimum_required(VERSION 3.21)
project(checkmill_windows_libraries LANGUAGES C)

set(CMAKE_POLICY_DEFAULT_CMP0077 NEW) # The variables below then override the libraries' options.
set(CMAKE_C_FLAGS_RELEASE "-O2 -DNDEBUG -w")

# SQLite is linked statically, because a process can hold only one sqlite3.dll and Python has its
# own. The options are those of Debian's build that collections can observe.
add_library(sqlite3 STATIC ${SOURCES}/sqlite3/sqlite3.c)
target_compile_definitions(sqlite3 PRIVATE SQLITE_ENABLE_FTS5 SQLITE_ENABLE_MATH_FUNCTIONS
  SQLITE_LIKE_DOESNT_MATCH_BLOBS SQLITE_MAX_VARIABLE_NUMBER=250000 SQLITE_SECURE_DELETE)

add_library(utf8proc STATIC ${SOURCES}/utf8proc/utf8proc.c)
target_compile_definitions(utf8proc PRIVATE UTF8PROC_STATIC)

set(JANSSON_BUILD_DOCS OFF)
set(JANSSON_EXAMPLES OFF)
set(JANSSON_WITHOUT_TESTS ON)
add_subdirectory(${SOURCES}/jansson jansson EXCLUDE_FROM_ALL)

# libsndfile asks for a C++ compiler, which only its tests use.
set(CMAKE_CXX_COMPILER ${CMAKE_C_COMPILER})
set(CMAKE_CXX_COMPILER_FORCED ON)
set(BUILD_SHARED_LIBS ON)
foreach(option BUILD_EXAMPLES BUILD_PROGRAMS BUILD_TESTING ENABLE_CPACK ENABLE_EXTERNAL_LIBS
        ENABLE_MPEG WITH_EXAMPLES)
  set(${option} OFF)
endforeach()
add_subdirectory(${SOURCES}/libsndfile libsndfile EXCLUDE_FROM_ALL)
add_subdirectory(${SOURCES}/cmocka cmocka EXCLUDE_FROM_ALL)

set(microhttpd_sources base64 basicauth connection daemon digestauth internal md5 memorypool
  mhd_compat mhd_itc mhd_mono_clock mhd_send mhd_sockets mhd_str mhd_threads postprocessor
  reason_phrase response sha256 sysfdsetsize tsearch)
list(TRANSFORM microhttpd_sources REPLACE ".+" ${SOURCES}/libmicrohttpd/src/microhttpd/\\0.c)
add_library(microhttpd SHARED ${microhttpd_sources})
set_target_properties(microhttpd PROPERTIES SUFFIX -12.dll)
target_include_directories(microhttpd PRIVATE
  . ${SOURCES}/libmicrohttpd ${SOURCES}/libmicrohttpd/src/include)
target_compile_definitions(microhttpd PRIVATE BUILDING_MHD_LIB MHD_W32DLL)
target_link_libraries(microhttpd PRIVATE ws2_32)

add_custom_target(subprojects ALL DEPENDS jansson sndfile cmocka)
set_property(TARGET sndfile PROPERTY PUBLIC_HEADER)
install(TARGETS sqlite3 utf8proc jansson microhttpd sndfile cmocka)
install(FILES ${SOURCES}/sqlite3/sqlite3.h ${SOURCES}/utf8proc/utf8proc.h
  ${SOURCES}/libmicrohttpd/src/include/microhttpd.h ${SOURCES}/cmocka/include/cmocka.h
  ${SOURCES}/libsndfile/include/sndfile.h ${PROJECT_BINARY_DIR}/jansson/include/jansson.h
  ${PROJECT_BINARY_DIR}/jansson/include/jansson_config.h TYPE INCLUDE)
