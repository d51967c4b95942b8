cmake_minimum_required(VERSION 3.22)
project(max_to_relu LANGUAGES C)
find_package(tenon REQUIRED)
enable_testing()

add_library(max_to_relu MODULE max_to_relu.c)
target_link_libraries(max_to_relu PRIVATE tenon::plugin)
add_test(NAME graphs COMMAND tenon::command test ${CMAKE_CURRENT_SOURCE_DIR}/max_to_relu.tn
                             --plugin $<TARGET_FILE:max_to_relu>)

# Only for tests in C.
add_executable(test_max_to_relu test_max_to_relu.c max_to_relu.c)
target_link_libraries(test_max_to_relu PRIVATE tenon::test)
add_test(NAME unit COMMAND test_max_to_relu)
