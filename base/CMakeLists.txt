vmexe_layer(vmexe_base
  SOURCES
    container.cc dim.cc dtype.cc narrow.cc shape.cc status.cc tensor.cc
  USES absl::flat_hash_set absl::inlined_vector absl::span absl::status
       absl::statusor absl::str_format absl::strings)
