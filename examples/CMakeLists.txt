# Builds the C examples. This file is part of checkmill's own build, and also works as a separate
# project that finds an installed checkmill.
cmake_minimum_required(VERSION 3.21)
project(checkmill_examples LANGUAGES C)
if(NOT TARGET checkmill::checkmill)
  find_package(checkmill 0.1 REQUIRED)
endif()

foreach(workload webcash ergo bittensor integrate plaid plaid_index collection)
  add_executable(example_${workload} ${workload}.c)
  set_target_properties(example_${workload} PROPERTIES OUTPUT_NAME ${workload})
  target_link_libraries(example_${workload} PRIVATE checkmill::checkmill)
endforeach()
