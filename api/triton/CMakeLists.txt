add_library(triton_vmexe MODULE backend.cc configuration.cc request.cc)
target_include_directories(triton_vmexe PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(triton_vmexe PRIVATE vmexe::vmexe nlohmann_json::nlohmann_json)
set_target_properties(triton_vmexe PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/triton/vmexe INSTALL_RPATH $ORIGIN/../..)
