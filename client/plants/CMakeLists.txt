qbound_library(qbound_plants
  SOURCES cart.cc goals.cc integrators.cc pendulum.cc plant.cc spec_parts.cc
  USES qbound_proto)
