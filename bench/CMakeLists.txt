find_package(benchmark REQUIRED)

add_executable(vmexe_bench allocation_counter.cc micro.cc peak.cc)
target_link_libraries(vmexe_bench PRIVATE vmexe_compiler benchmark::benchmark)
