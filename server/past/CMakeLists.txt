qbound_library(qbound_past USES qbound_proto absl::statusor absl::strings)
