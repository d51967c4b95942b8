cmake_minimum_required(VERSION 3.22)
project(row_norm LANGUAGES C)
find_package(tenon REQUIRED)
enable_testing()

add_library(row_norm MODULE row_norm.c)
target_link_libraries(row_norm PRIVATE tenon::plugin m)
add_test(NAME graphs COMMAND tenon::command test ${CMAKE_CURRENT_SOURCE_DIR}/row_norm.tn
                             --plugin $<TARGET_FILE:row_norm>)
