qbound_library(qbound_space USES qbound_frozen)
