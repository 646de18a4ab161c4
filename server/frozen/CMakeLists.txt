qbound_library(qbound_frozen)
set_target_properties(qbound_frozen PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF
                                               POSITION_INDEPENDENT_CODE ON)
