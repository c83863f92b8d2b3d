find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

# The Python module holds the same command, for the script that pip installs.
add_library(nearkin_commands STATIC
  main.cpp parse.cpp arguments.cpp common_flags.cpp outputs.cpp signals.cpp terminal.cpp
  neighbor_commands.cpp file_commands.cpp devices_command.cpp progress.cpp summary.cpp json.cpp
  cluster_commands.cpp job.cpp ops_commands.cpp ops_input.cpp)
target_include_directories(nearkin_commands PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(nearkin_commands PRIVATE NEARKIN_VERSION="${PROJECT_VERSION}")
target_link_libraries(nearkin_commands PRIVATE
  nearkin CLI11::CLI11 nlohmann_json::nlohmann_json fmt::fmt Threads::Threads)

add_executable(nearkin_cli program.cpp)
set_target_properties(nearkin_cli PROPERTIES OUTPUT_NAME nearkin)
target_link_libraries(nearkin_cli PRIVATE nearkin_commands)
