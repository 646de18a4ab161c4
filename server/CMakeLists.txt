add_subdirectory(space)
