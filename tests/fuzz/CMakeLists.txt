# Builds a libFuzzer program for each reader of outside input, and runs it briefly as a test.
# The readers are compiled again here, so that the fuzzers can follow their branches.
set(instruments -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
get_target_property(protocols checkmill_protocols SOURCES)
list(TRANSFORM protocols PREPEND ${PROJECT_SOURCE_DIR}/cli/)
set(helpers base/element.c base/error.c base/size_text.c bittensor/ss58.c
  hash/blake2b.c hash/sha256.c)
list(TRANSFORM helpers PREPEND ${PROJECT_SOURCE_DIR}/src/)
file(GLOB formats CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/format/*.c
  ${PROJECT_SOURCE_DIR}/src/os/*.c ${PROJECT_SOURCE_DIR}/src/os/${system}/*.c
  ${PROJECT_SOURCE_DIR}/src/table/*.c)

add_library(fuzzed_readers OBJECT ${protocols} ${helpers} ${formats})
# The linter sees these files in their usual targets, and need not check them twice.
set_target_properties(fuzzed_readers PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(fuzzed_readers PUBLIC ../../cli ../../src ../../include)
target_include_directories(fuzzed_readers SYSTEM PUBLIC ${JANSSON_INCLUDE_DIR})
target_compile_options(fuzzed_readers PUBLIC -O1 -g -fsanitize=fuzzer-no-link ${instruments})
target_link_options(fuzzed_readers PUBLIC -fsanitize=fuzzer ${instruments})
target_link_libraries(fuzzed_readers PUBLIC checkmill_text ${JANSSON_LIBRARY} m)

set(readers base58 claim index_json json npy number request stratum table)
if(has_collections)
  list(APPEND readers condition pickle)
endif()

foreach(reader IN LISTS readers)
  add_executable(fuzz_${reader} ${reader}.c)
  target_link_libraries(fuzz_${reader} PRIVATE fuzzed_readers)
  # libFuzzer saves new inputs in the first folder that it is given, so the seeds stay as they are.
  set(corpus ${CMAKE_CURRENT_BINARY_DIR}/corpus/${reader})
  file(MAKE_DIRECTORY ${corpus})
  add_test(NAME fuzz_${reader} COMMAND fuzz_${reader} -max_total_time=5 -timeout=10 ${corpus}
           ${CMAKE_CURRENT_SOURCE_DIR}/seeds/${reader})
endforeach()

if(has_collections)
  set(collection ${PROJECT_SOURCE_DIR}/src/collection)
  add_library(fuzzed_collection OBJECT ${collection}/import/pickled_ids.c
    ${collection}/metadata/condition.c ${collection}/metadata/guard.c)
  set_target_properties(fuzzed_collection PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_link_libraries(fuzzed_collection PUBLIC fuzzed_readers checkmill_database)
  # The static library supplies the rest of what a collection needs.
  foreach(reader condition pickle)
    target_link_libraries(fuzz_${reader} PRIVATE fuzzed_collection checkmill_static)
  endforeach()
endif()
