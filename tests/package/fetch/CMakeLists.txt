# A project that has no tenon installed, and builds it from REPOSITORY at COMMIT.
cmake_minimum_required(VERSION 3.22)
project(fetch LANGUAGES C)
enable_testing()

include(FetchContent)
FetchContent_Declare(tenon GIT_REPOSITORY ${REPOSITORY} GIT_TAG ${COMMIT})
FetchContent_MakeAvailable(tenon)
set(examples ${tenon_SOURCE_DIR}/examples)

foreach(library tenon static)
  add_executable(with_${library} ${examples}/api/optimise.c)
  target_link_libraries(with_${library} PRIVATE tenon::${library})
  add_test(NAME ${library} COMMAND with_${library} ${examples}/models/classifier.tn ${library}.pb)
  set_tests_properties(${library} PROPERTIES
                       PASS_REGULAR_EXPRESSION "probabilities is float32\\[[0-9]+,10\\]")
endforeach()

add_library(max_to_relu MODULE ${examples}/pass/max_to_relu.c)
target_link_libraries(max_to_relu PRIVATE tenon::plugin)
add_test(NAME plugin COMMAND tenon::command test ${examples}/pass/max_to_relu.tn
                             --plugin $<TARGET_FILE:max_to_relu>)
