find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(nearkin_cli
  main.cpp parse.cpp arguments.cpp common_flags.cpp outputs.cpp signals.cpp terminal.cpp
  neighbor_commands.cpp file_commands.cpp devices_command.cpp progress.cpp summary.cpp json.cpp
  ops_commands.cpp ops_input.cpp)
set_target_properties(nearkin_cli PROPERTIES OUTPUT_NAME nearkin)
target_include_directories(nearkin_cli PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(nearkin_cli PRIVATE NEARKIN_VERSION="${PROJECT_VERSION}")
target_link_libraries(nearkin_cli PRIVATE
  nearkin CLI11::CLI11 nlohmann_json::nlohmann_json fmt::fmt Threads::Threads)
