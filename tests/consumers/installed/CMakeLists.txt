cmake_minimum_required(VERSION 4.4)
project(sum CXX)

find_package(stoker 0.1 REQUIRED)
add_executable(sum sum.cc)
target_link_libraries(sum PRIVATE stoker::stoker)
