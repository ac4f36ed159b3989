vmexe_layer(vmexe_loader
  SOURCES
    executable.cc file.cc foreign_files.cc npy.cc npz.cc
  USES vmexe_bytecode absl::cleanup PkgConfig::libzip)
