add_executable(gpu-check check.c resnet.c ../ut/gpu_cases.c)
target_include_directories(gpu-check PRIVATE ../ut)
target_link_libraries(gpu-check PRIVATE tenon_static m)
tenon_link_archives(gpu-check) # Shared libraries would have to be packed with it.
# Beside the back end, where it looks for that.
set_target_properties(gpu-check PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${tenon_BINARY_DIR})

set(cases ${CMAKE_CURRENT_SOURCE_DIR}/data/cases.txt)
add_test(NAME gpu.device COMMAND gpu-check ${cases})
set_tests_properties(gpu.device PROPERTIES SKIP_RETURN_CODE 3
                     ENVIRONMENT ASAN_OPTIONS=protect_shadow_gap=0)

if(NOT TARGET tn_cuda_host)
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS stand_in/*.c)
add_library(stand_in MODULE ${sources} ../ut/fake_gpu.c)
target_include_directories(stand_in PRIVATE ../ut)
target_link_libraries(stand_in PRIVATE tn_cuda_host)
set_target_properties(stand_in PROPERTIES PREFIX "")

add_test(NAME gpu.stand_in COMMAND gpu-check ${cases} --small)
set_tests_properties(gpu.stand_in PROPERTIES
                     ENVIRONMENT TENON_GPU_BACK_END=$<TARGET_FILE:stand_in>)
add_test(NAME gpu.command COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/../command/gpu.sh $<TARGET_FILE:tenon>
                                  ${CMAKE_CURRENT_BINARY_DIR})
if(NOT TENON_SANITIZE)
  add_test(NAME gpu.pack COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/pack.sh ${tenon_BINARY_DIR})
endif()
