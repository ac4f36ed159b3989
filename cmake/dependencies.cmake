# Everything comes from the distribution; scripts/setup.sh lists the packages.

find_package(absl REQUIRED)
find_package(CLI11 REQUIRED)
find_package(FlatBuffers REQUIRED NAMES FlatBuffers flatbuffers Flatbuffers)
find_package(hwy 1.0.3 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
if(VMEXE_BUILD_COMPILER)
  find_package(Protobuf REQUIRED)
endif()
find_program(FLATC flatc REQUIRED)

find_package(PkgConfig REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(libzip REQUIRED IMPORTED_TARGET libzip)
