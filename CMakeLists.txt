cmake_minimum_required(VERSION 3.22)
include(cmake/Version.cmake)
project(tenon VERSION ${version} LANGUAGES C
        DESCRIPTION "Optimises TensorFlow and ONNX graphs, and checks the result")

option(TENON_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TENON_TEST_LIBRARY "Build the cmocka helpers for users' own tests" ${PROJECT_IS_TOP_LEVEL})
option(TENON_INSTALL "Install tenon, and make its package" ${PROJECT_IS_TOP_LEVEL})
option(TENON_PYTHON "Build the Python package" ${PROJECT_IS_TOP_LEVEL})
option(TENON_WERROR "Treat warnings as errors" OFF)
option(TENON_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(TENON_FUZZ "Build the libFuzzer targets, with Clang" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

include(cmake/Compiler.cmake)
include(cmake/Embed.cmake)
include(cmake/Layers.cmake)

find_package(Threads REQUIRED)
find_package(BZip2 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(protobuf_c REQUIRED IMPORTED_TARGET libprotobuf-c)
pkg_check_modules(jansson REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(minizip REQUIRED IMPORTED_TARGET minizip zlib)
pkg_check_modules(snappy REQUIRED IMPORTED_TARGET snappy)
pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET libpcre2-8)
pkg_check_modules(openblas REQUIRED openblas)

tenon_layer(base LIBRARIES Threads::Threads)
tenon_layer(graph USES base)
foreach(format onnx tensorflow)
  tenon_embed(tn_graph tn_${format}_schemas ${tenon_SOURCE_DIR}/graph/${format}/schemas.txt)
endforeach()
set_source_files_properties(graph/convert.c graph/narrow.c graph/tensor.c graph/tensor_views.c
                            verify/compare.c verify/perturb.c verify/proof/weights.c
                            verify/proof/shifts.c passes/library/biases.c
                            PROPERTIES COMPILE_OPTIONS "${vectorised}")
add_subdirectory(proto)
tenon_layer(infer USES graph LIBRARIES Threads::Threads)
add_subdirectory(kernels)
tenon_layer(exec USES kernels infer graph)
tenon_layer(verify USES kernels infer graph EXCLUDE /verify/runners/worker/)
add_subdirectory(verify/runners/worker)
set_source_files_properties(verify/runners/process.c PROPERTIES OBJECT_DEPENDS ${worker_file}
                            COMPILE_DEFINITIONS TN_WORKER_FILE="${worker_file}")
add_dependencies(tn_verify tenon_worker)
# Of all the verifier, only one file sees the writers, and one the executor.
set_source_files_properties(verify/runners/export.c
                            PROPERTIES INCLUDE_DIRECTORIES ${tenon_BINARY_DIR}/layers/proto)
set_source_files_properties(verify/runners/tenon.c
                            PROPERTIES INCLUDE_DIRECTORIES ${tenon_BINARY_DIR}/layers/exec)
tenon_layer(passes USES verify kernels infer graph)
file(GLOB rule_files CONFIGURE_DEPENDS passes/library/*.rules)
foreach(file IN LISTS rule_files)
  cmake_path(GET file STEM pass)
  tenon_embed(tn_passes tn_${pass}_rules ${file})
endforeach()
tenon_layer(api USES passes verify exec proto LIBRARIES ${CMAKE_DL_LIBS})
foreach(layer base graph proto infer passes)
  target_compile_options(tn_${layer} PRIVATE ${link_time_optimised})
endforeach()
include(GNUInstallDirs)
file(RELATIVE_PATH libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_source_files_properties(api/gpu.c PROPERTIES
                            COMPILE_DEFINITIONS TN_LIBRARIES_FROM_COMMAND="${libraries}")
tenon_layer(testkit USES api EXCLUDE /testkit/cmocka/)
add_subdirectory(tools)

include(cmake/Libraries.cmake)
if(TENON_INSTALL)
  include(cmake/Install.cmake)
endif()

if(TENON_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
