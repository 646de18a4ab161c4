add_subdirectory(space)
add_subdirectory(bounds)
add_subdirectory(frozen)
add_subdirectory(estimate)
