qbound_library(qbound_plants
  USES qbound_proto)
