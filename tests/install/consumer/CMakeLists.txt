# A project of its own, which knows nearkin only as an installed package.
cmake_minimum_required(VERSION 3.20)
project(consumer LANGUAGES CXX)

find_package(nearkin 0.2 REQUIRED)

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE nearkin::nearkin)
