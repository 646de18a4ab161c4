find_package(Eigen3 CONFIG REQUIRED)

qbound_library(qbound_bounds
  SOURCES
    bounds.cc choice.cc hole_finder.cc premises.cc prover.cc remedy.cc repeats.cc
    slope_survey.cc width.cc
    value_slopes/action_cover.cc value_slopes/envelope.cc value_slopes/pyramid_tree.cc
    value_slopes/value_bounds.cc value_slopes/value_prover.cc
    plant_slopes/cell_map.cc plant_slopes/cell_sweeper.cc plant_slopes/enclosure.cc
    plant_slopes/focus.cc plant_slopes/placement.cc plant_slopes/plant_bounds.cc plant_slopes/plant_prover.cc
  USES qbound_space absl::flat_hash_map absl::flat_hash_set absl::str_format)
target_link_libraries(qbound_bounds PRIVATE Eigen3::Eigen)
