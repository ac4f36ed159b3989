find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

# Tests spend their time in the library, so they are built for a quick compile.
add_compile_options($<$<CONFIG:Release>:-O1>)
# At that level, GCC objects to moving an empty InlinedVector.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized>)

vmexe_layer(vmexe_samplers SOURCES support/samplers.cc support/tensors.cc USES vmexe_bytecode)

add_executable(vmexe_tests
  support/testing.cc
  base/base_test.cc
  shape_funcs/rules_test.cc
  kernels/conv_block_test.cc kernels/elementwise_test.cc kernels/linear_test.cc
  kernels/lines_test.cc kernels/movement_test.cc kernels/quantized_test.cc
  kernels/statistics_test.cc kernels/suppression_test.cc
  bytecode/bytecode_test.cc format/vocabulary_test.cc
  loader/loader_test.cc
  vm/concurrency_test.cc vm/vm_test.cc
  api/c_api_test.cc)
target_link_libraries(vmexe_tests PRIVATE
  vmexe vmexe_vm vmexe_samplers GTest::gmock GTest::gtest rapidcheck)
target_precompile_headers(vmexe_tests PRIVATE <absl/status/statusor.h> <gmock/gmock.h>)
target_compile_definitions(vmexe_tests PRIVATE
  VMEXE_VOCABULARY="${CMAKE_CURRENT_SOURCE_DIR}/format/vocabulary.txt")
add_test(NAME unit COMMAND vmexe_tests --gtest_brief=1)

if(NOT VMEXE_BUILD_COMPILER)
  return()
endif()
target_sources(vmexe_tests PRIVATE
  support/graphs.cc compiler/inference_test.cc compiler/passes_test.cc)
target_link_libraries(vmexe_tests PRIVATE vmexe_compiler)

add_executable(allocation_failure_test api/allocation_failure_test.cc)
target_compile_definitions(allocation_failure_test PRIVATE
  VMEXE_EXAMPLE="${PROJECT_SOURCE_DIR}/examples/spots.relay")
target_link_libraries(allocation_failure_test PRIVATE vmexe_c_api vmexe_compiler GTest::gtest_main)
target_link_options(allocation_failure_test PRIVATE LINKER:--wrap=mmap,--wrap=munmap)
add_test(NAME allocation_failure COMMAND allocation_failure_test)

add_subdirectory(fuzz)
