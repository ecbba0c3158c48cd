# The GPU kit's two programs. LD_LIBRARY_PATH, which the kit sets, comes before their run path.
add_link_options(-Wl,--enable-new-dtags)
set(tests ${PROJECT_SOURCE_DIR}/tests)

# The conformance suite, with a header in place of the cmocka library.
add_executable(kit_conformance ${tests}/gpu/test_conformance.c ${tests}/gpu/jobs.c
  ${tests}/unit/support.c ${tests}/unit/plaid_data.c)
target_include_directories(kit_conformance SYSTEM PRIVATE ${tests}/unit/bare)

add_executable(kit_trials trials/assign.c trials/index.c trials/main.c trials/soak.c trials/tokens.c)

foreach(program conformance trials)
  set_target_properties(kit_${program} PROPERTIES OUTPUT_NAME ${program})
  target_include_directories(kit_${program} PRIVATE ../src)
  target_link_libraries(kit_${program} PRIVATE checkmill_shared m)
endforeach()
