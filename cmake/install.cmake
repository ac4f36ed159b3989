# What `cmake --install` gives. The tree may be moved afterwards.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS vmrun)
if(VMEXE_BUILD_COMPILER)
  install(TARGETS vmc)
endif()
install(TARGETS vmexe EXPORT vmexe INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS triton_vmexe DESTINATION ${CMAKE_INSTALL_LIBDIR}/triton/vmexe)
install(DIRECTORY api/c/include/ TYPE INCLUDE)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/vmexe)
install(EXPORT vmexe NAMESPACE vmexe:: FILE vmexe-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(vmexe-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/vmexe-config-version.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/vmexe.pc.in vmexe.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/vmexe.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
