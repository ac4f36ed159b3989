vmexe_layer(vmexe_vm
  SOURCES
    arena.cc context.cc interpreter.cc invoker.cc pool.cc profiler.cc tracer.cc
  USES vmexe_loader nlohmann_json::nlohmann_json)
