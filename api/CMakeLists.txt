add_library(vmexe_c_api OBJECT c/vmexe.cc)
target_include_directories(vmexe_c_api PUBLIC c/include)
target_link_libraries(vmexe_c_api PUBLIC vmexe_vm)

add_library(vmexe SHARED)
add_library(vmexe::vmexe ALIAS vmexe)
target_include_directories(vmexe PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/c/include>)
target_link_libraries(vmexe PRIVATE vmexe_c_api)
# The team's threads outlive any dlclose.
target_link_options(vmexe PRIVATE LINKER:-z,nodelete LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/c/exports.map)
set_target_properties(vmexe PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

add_subdirectory(triton)
