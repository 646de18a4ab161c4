qbound_library(qbound_store
  SOURCES
    events.cc inputs.cc position_set.cc redeclare.cc rows.cc spec.cc syllabus.cc
    budget.cc follower.cc journal.cc worker_pool.cc
    registry.cc snapshot_keeper.cc store.cc study.cc
    advice.cc control_session.cc copying.cc policy.cc selection.cc
  USES qbound_bounds qbound_estimate qbound_storage absl::cleanup absl::time Threads::Threads)
