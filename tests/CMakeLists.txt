find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

# Tests spend their time in the library, so they are built for a quick compile.
add_compile_options($<$<CONFIG:Release>:-O1>)

add_executable(vmexe_tests
  support/graphs.cc support/testing.cc
  base/base_test.cc
  shape_funcs/rules_test.cc
  kernels/conv_block_test.cc kernels/elementwise_test.cc kernels/linear_test.cc
  kernels/movement_test.cc kernels/quantized_test.cc
  kernels/statistics_test.cc kernels/suppression_test.cc
  bytecode/bytecode_test.cc
  loader/loader_test.cc
  vm/concurrency_test.cc vm/vm_test.cc
  compiler/inference_test.cc compiler/passes_test.cc
  api/c_api_test.cc)
target_link_libraries(vmexe_tests PRIVATE vmexe vmexe_compiler GTest::gmock GTest::gtest rapidcheck)
add_test(NAME unit COMMAND vmexe_tests --gtest_brief=1)
