cmake_minimum_required(VERSION 4.4)
project(consumer)

find_package(qbound 0.1 REQUIRED)
add_executable(consumer consumer.cc)
target_link_libraries(consumer PRIVATE qbound::client)

# The library must also link into a plug-in.
add_library(plugin MODULE consumer.cc)
target_link_libraries(plugin PRIVATE qbound::client)
