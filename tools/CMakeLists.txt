vmexe_layer(vmexe_command SOURCES command.cc USES vmexe_base CLI11::CLI11)

if(VMEXE_BUILD_COMPILER)
  add_executable(vmc progress_line.cc vmc.cc)
  target_link_libraries(vmc PRIVATE vmexe_command vmexe_compiler)
endif()

add_executable(vmrun conversion.cc tensor_arguments.cc vmrun.cc)
target_link_libraries(vmrun PRIVATE vmexe_command vmexe_vm)
