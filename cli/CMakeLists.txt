find_path(JANSSON_INCLUDE_DIR jansson.h)
find_library(JANSSON_LIBRARY jansson)
find_package(SQLite3 QUIET)
find_path(CURL_INCLUDE_DIR curl/curl.h) # the library is loaded at run time
find_package(Threads REQUIRED)
if(NOT JANSSON_INCLUDE_DIR OR NOT JANSSON_LIBRARY OR NOT SQLite3_FOUND OR NOT CURL_INCLUDE_DIR)
  message(FATAL_ERROR "The checkmill command needs Jansson, SQLite and libcurl. Run scripts/setup, "
    "or install libjansson-dev libsqlite3-dev libcurl4-openssl-dev (Debian, Ubuntu), "
    "jansson-devel sqlite-devel libcurl-devel (Fedora) or jansson (Homebrew).")
endif()

# What reads a server's words, apart from any socket or thread. The tests link it too.
add_library(checkmill_protocols STATIC
  net/json_reader.c mine/webcash/claim.c mine/webcash/work.c
  mine/ergo/address.c mine/ergo/nonces.c mine/ergo/stratum.c)
set_target_properties(checkmill_protocols PROPERTIES
  ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(checkmill_protocols PUBLIC . ../src)
target_include_directories(checkmill_protocols SYSTEM PUBLIC ${JANSSON_INCLUDE_DIR})
target_link_libraries(checkmill_protocols PUBLIC checkmill_static ${JANSSON_LIBRARY} m)

# What checkmill and checkmill-mpi have in common.
add_library(checkmill_program OBJECT
  framework/arguments.c framework/config_file.c framework/failure.c framework/help.c framework/output.c framework/patterns.c framework/program.c framework/progress.c os/signals.c
  framework/warnings.c commands/plaid.c commands/plaid_index.c)
target_include_directories(checkmill_program PUBLIC . ../src)
target_include_directories(checkmill_program SYSTEM PUBLIC ${JANSSON_INCLUDE_DIR})
target_link_libraries(checkmill_program PUBLIC checkmill_static ${JANSSON_LIBRARY} m)

add_library(checkmill_commands OBJECT
  commands.c commands/bench.c commands/bench_jobs.c commands/bittensor.c commands/devices.c commands/ergo.c commands/integrate.c commands/quin.c commands/webcash.c
  mine/events.c mine/journal.c mine/metrics.c mine/miner.c mine/run.c mine/status.c mine/workers.c
  mine/restart.c
  net/channel.c net/curl.c net/http.c net/stream.c net/url.c
  mine/webcash/export.c mine/webcash/finds.c mine/webcash/hashing.c mine/webcash/mine.c
  mine/webcash/queue.c mine/webcash/server.c mine/webcash/settle.c mine/webcash/target.c
  mine/ergo/board.c mine/ergo/hashing.c mine/ergo/mine.c mine/ergo/node.c mine/ergo/pool_options.c
  mine/ergo/pools.c mine/ergo/tables.c
  mine/bittensor/chain.c mine/bittensor/mine.c)
target_include_directories(checkmill_commands SYSTEM PRIVATE ${CURL_INCLUDE_DIR})
target_link_libraries(checkmill_commands PUBLIC
  checkmill_program checkmill_protocols SQLite::SQLite3 Threads::Threads)

add_executable(checkmill main.c)
set_target_properties(checkmill PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(checkmill PRIVATE checkmill_commands checkmill_program)

if(NOT SKBUILD AND (NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR))
  add_executable(checkmill_write_manual manual/completions.c manual/main.c manual/man_page.c)
  target_link_libraries(checkmill_write_manual PRIVATE checkmill_commands checkmill_program)
  set(pages "")
  foreach(kind man bash zsh fish)
    add_custom_command(OUTPUT checkmill.${kind} DEPENDS checkmill_write_manual
                       COMMAND checkmill_write_manual ${kind} checkmill.${kind})
    list(APPEND pages checkmill.${kind})
  endforeach()
  if(NOT CMAKE_C_FLAGS_RELEASE MATCHES "sanitize=thread") # which may not start outside its tests
    add_custom_target(checkmill_manual ALL DEPENDS ${pages})
  endif()
endif()

if(CHECKMILL_MPI)
  find_package(MPI 3 QUIET COMPONENTS C)
endif()
if(MPI_C_FOUND)
  add_executable(checkmill-mpi mpi/main.c mpi/ranks.c)
  set_target_properties(checkmill-mpi PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_link_libraries(checkmill-mpi PRIVATE checkmill_program MPI::MPI_C)
endif()
