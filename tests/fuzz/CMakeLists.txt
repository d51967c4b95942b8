function(fuzz_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE tenon_static)
  target_include_directories(${name} PRIVATE ${doors})
  target_include_directories(${name} SYSTEM PRIVATE ${tenon_BINARY_DIR}/proto/generated)
endfunction()

fuzz_program(fuzz_seeds seeds.c)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/seeds)
add_test(NAME fuzz.seeds COMMAND fuzz_seeds seeds ${tenon_SOURCE_DIR}/tests/passes/identity.tn)

# Without libFuzzer, the targets run only on the files that they are given.
if(TENON_FUZZ)
  fuzz_program(fuzz_targets targets.c mutate.c rules.c)
  target_link_options(fuzz_targets PRIVATE -fsanitize=fuzzer)
else()
  fuzz_program(fuzz_targets targets.c mutate.c rules.c replay.c)
endif()

add_test(NAME fuzz.opaque_ops COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/opaque_ops.sh
         $<TARGET_FILE:fuzz_seeds> $<TARGET_FILE:fuzz_targets>)

file(GLOB folders CONFIGURE_DEPENDS data/*)
foreach(folder IN LISTS folders)
  cmake_path(GET folder FILENAME target)
  file(GLOB findings CONFIGURE_DEPENDS ${folder}/*)
  add_test(NAME findings.${target} COMMAND fuzz_targets ${findings})
  set_tests_properties(findings.${target} PROPERTIES ENVIRONMENT TENON_FUZZ_TARGET=${target})
endforeach()
