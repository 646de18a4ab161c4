qbound_library(qbound_space SOURCES axis.cc box.cc)
