# Builds the C programs that the benchmarks run.
find_package(OpenSSL 3 REQUIRED COMPONENTS Crypto)
add_executable(openssl_rates openssl_rates.c)
target_include_directories(openssl_rates PRIVATE ../src)
target_link_libraries(openssl_rates PRIVATE OpenSSL::Crypto)

set(limits_builds ${assign_builds} ${webcash_builds})
list(REMOVE_DUPLICATES limits_builds)
add_cpu_kernels(limits_loops ${CMAKE_CURRENT_SOURCE_DIR} WORKLOADS limits)
add_executable(hardware_limits limits/main.c ${kernel_objects})
target_include_directories(hardware_limits PRIVATE . ../src)
target_link_libraries(hardware_limits PRIVATE checkmill_static m)

add_executable(feeding_rates feeding/instant_device.c feeding/main.c)
target_include_directories(feeding_rates PRIVATE ../src)
target_link_libraries(feeding_rates PRIVATE checkmill_static m)
