add_subdirectory(plants)
