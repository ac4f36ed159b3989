vmexe_layer(vmexe_command SOURCES command.cc USES vmexe_base CLI11::CLI11)
target_compile_definitions(vmexe_command PRIVATE VMEXE_VERSION="${PROJECT_VERSION}")

add_executable(vmc vmc.cc)
target_link_libraries(vmc PRIVATE vmexe_command vmexe_compiler)

add_executable(vmrun tensor_arguments.cc vmrun.cc)
target_link_libraries(vmrun PRIVATE vmexe_command vmexe_vm)
