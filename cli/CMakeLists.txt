# Builds the checkmill command, checkmill-mpi if MPI is installed, and the program that writes the
# man page and the shells' completions.

# Only the headers of libcurl and libmicrohttpd are needed, since those are loaded at run time.
find_path(CURL_INCLUDE_DIR curl/curl.h)
find_path(MICROHTTPD_INCLUDE_DIR microhttpd.h)
find_package(Threads REQUIRED)
if(NOT JANSSON_INCLUDE_DIR OR NOT JANSSON_LIBRARY OR NOT SQLite3_FOUND OR NOT CURL_INCLUDE_DIR
   OR NOT MICROHTTPD_INCLUDE_DIR)
  message(FATAL_ERROR "The checkmill command needs Jansson, SQLite, libcurl and libmicrohttpd. "
    "Run scripts/setup, or install libjansson-dev libsqlite3-dev libcurl4-openssl-dev "
    "libmicrohttpd-dev (Debian, Ubuntu), jansson-devel sqlite-devel libcurl-devel "
    "libmicrohttpd-devel (Fedora) or jansson libmicrohttpd (Homebrew).")
endif()

# This is the code that parses and writes messages to and from other programs. It uses no socket or
# thread, so the unit tests and the fuzzers use it too.
add_library(checkmill_protocols STATIC
  net/json_reader.c
  mine/ergo/address.c mine/ergo/nonces.c mine/ergo/stratum.c
  mine/webcash/claim.c mine/webcash/work.c
  serve/body.c serve/requests.c)
set_target_properties(checkmill_protocols PROPERTIES
  ARCHIVE_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(checkmill_protocols PUBLIC . ../src)
target_include_directories(checkmill_protocols SYSTEM PUBLIC ${JANSSON_INCLUDE_DIR})
target_link_libraries(checkmill_protocols PUBLIC checkmill_static ${JANSSON_LIBRARY} m)

# This is the code that checkmill and checkmill-mpi have in common.
add_library(checkmill_program OBJECT
  os/file_lookup.c os/private_file.c os/scratch_folder.c os/signals.c
  os/${system}/entropy.c os/${system}/file_lookup.c os/${system}/private_file.c
  os/${system}/process.c os/${system}/signal_calls.c os/${system}/streams.c os/${system}/terminal.c
  framework/arguments.c framework/card_numbers.c framework/command.c framework/config_file.c
  framework/failure.c
  framework/help.c framework/output.c framework/patterns.c framework/program.c
  framework/progress.c framework/warnings.c
  commands/document_ids.c commands/escaped_text.c commands/hit_table.c commands/id_file.c
  commands/json_lines.c commands/plaid.c commands/plaid_index.c commands/text_file.c
  commands/token_files.c)
target_include_directories(checkmill_program PUBLIC . ../src)
target_include_directories(checkmill_program SYSTEM PUBLIC ${JANSSON_INCLUDE_DIR})
target_link_libraries(checkmill_program PUBLIC checkmill_static ${JANSSON_LIBRARY} m)

# The server's description of its routes becomes an array of numbers, because C11 guarantees string
# literals of only 4,095 characters.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS serve/openapi.json)
file(READ serve/openapi.json bytes HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${bytes}")
file(CONFIGURE OUTPUT openapi.c CONTENT "const char openapi_text[] = {${bytes}0};\n")

# These are the rest of checkmill's commands, and the code that only they need.
add_library(checkmill_commands OBJECT
  os/discarded_folder.c os/socket.c os/wall_clock.c os/${system}/resource_use.c
  commands/bench.c commands/bench_index.c commands/bench_jobs.c commands/bittensor.c commands/devices.c commands/ergo.c
  commands/integrate.c commands/integrate_result.c commands/quin.c commands/webcash.c
  commands/collection/add.c commands/collection/edit.c commands/collection/get.c
  commands/collection/hits.c commands/collection/import_export.c commands/collection/job.c
  commands/collection/known_ids.c commands/collection/list.c commands/collection/metadata_file.c
  commands/collection/outputs.c commands/collection/property.c commands/collection/search.c
  commands/collection/selection.c commands/collection/token_reader.c commands/collection/upkeep.c
  net/channel.c net/curl.c net/foreign_requests.c net/http.c net/http_server.c net/microhttpd.c
  net/secrets.c net/stream.c net/url.c
  sensors/hwmon.c sensors/monitor.c sensors/nvidia.c
  mine/display.c mine/events.c mine/heat.c mine/journal.c mine/metrics.c mine/miner.c
  mine/miner_channel.c mine/output_paths.c mine/panel.c mine/restart.c mine/run.c mine/status.c
  mine/status_port.c mine/watchdog.c mine/workers.c
  mine/bittensor/chain.c mine/bittensor/mine.c
  mine/ergo/dispatcher.c mine/ergo/hashing.c mine/ergo/mine.c mine/ergo/node.c
  mine/ergo/pool_connection.c mine/ergo/pool_options.c mine/ergo/pools.c mine/ergo/tables.c
  mine/webcash/backlog.c mine/webcash/export.c mine/webcash/finds.c mine/webcash/hashing.c
  mine/webcash/mine.c mine/webcash/queue.c mine/webcash/server.c mine/webcash/settle.c
  mine/webcash/target.c
  serve/api_keys.c serve/catalog.c serve/change_routes.c serve/exchange.c serve/fusion.c
  serve/index_routes.c serve/log.c serve/metadata_routes.c serve/metrics.c serve/rerank_route.c
  serve/routes.c serve/rows.c serve/search_queue.c serve/search_routes.c serve/serve.c
  serve/snapshot.c serve/status_routes.c serve/write_queue.c
  ${CMAKE_CURRENT_BINARY_DIR}/openapi.c
  commands.c)
target_include_directories(checkmill_commands SYSTEM PRIVATE
  ${CURL_INCLUDE_DIR} ${MICROHTTPD_INCLUDE_DIR})
target_link_libraries(checkmill_commands PUBLIC
  checkmill_program checkmill_protocols SQLite::SQLite3 Threads::Threads)

add_executable(checkmill main.c)
set_target_properties(checkmill PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(checkmill PRIVATE checkmill_commands checkmill_program)

if(WIN32)
  enable_language(RC)
  target_sources(checkmill PRIVATE os/windows/checkmill.rc)
  target_link_libraries(checkmill_program PUBLIC bcrypt ws2_32)
elseif(NOT SKBUILD AND (NOT CMAKE_CROSSCOMPILING OR CMAKE_CROSSCOMPILING_EMULATOR))
  add_executable(checkmill_write_manual manual/completions.c manual/main.c manual/man_page.c)
  target_link_libraries(checkmill_write_manual PRIVATE checkmill_commands checkmill_program)
  set(pages "")
  foreach(kind man bash zsh fish)
    add_custom_command(OUTPUT checkmill.${kind} DEPENDS checkmill_write_manual
                       COMMAND checkmill_write_manual ${kind} checkmill.${kind})
    list(APPEND pages checkmill.${kind})
  endforeach()
  # A program that is built with ThreadSanitizer may fail to start outside its tests.
  if(NOT CMAKE_C_FLAGS_RELEASE MATCHES "sanitize=thread")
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
