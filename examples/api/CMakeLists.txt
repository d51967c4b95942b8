cmake_minimum_required(VERSION 3.22)
project(optimise LANGUAGES C)
find_package(tenon REQUIRED)
enable_testing()

add_executable(optimise optimise.c)
target_link_libraries(optimise PRIVATE tenon::tenon)
add_test(NAME classifier COMMAND optimise ${PROJECT_SOURCE_DIR}/../models/classifier.tn out.pb)
