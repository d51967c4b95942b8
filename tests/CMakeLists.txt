get_property(doors GLOBAL PROPERTY tenon_doors)

add_subdirectory(fuzz)

# Each test_*.c under ut/ is a cmocka program. Other .c files there are helpers for all of them.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ut/*.c)
set(helpers ${sources})
list(FILTER sources INCLUDE REGEX "/test_[^/]*$")
list(FILTER helpers EXCLUDE REGEX "/test_[^/]*$")

add_library(test_helpers STATIC ${helpers})
target_link_libraries(test_helpers PUBLIC tenon_test m)
target_include_directories(test_helpers PUBLIC ${doors} ut)
target_include_directories(test_helpers SYSTEM PUBLIC ${tenon_BINARY_DIR}/proto/generated)
target_compile_definitions(test_helpers PUBLIC TN_SOURCE_DIR="${tenon_SOURCE_DIR}")

foreach(source IN LISTS sources)
  string(REGEX REPLACE "^ut/(.*)/test_(.*)\\.c$" "\\1.\\2" name ${source})
  string(REPLACE "/" "." name ${name})
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_helpers)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

target_link_options(base.base PRIVATE LINKER:--wrap=fsync,--wrap=rename)

# This one makes the arenas' functions fail.
target_link_options(api.faults PRIVATE
                    LINKER:--wrap=tn_alloc,--wrap=tn_alloc_data,--wrap=tn_alloc_unset
                    LINKER:--wrap=tn_memdup,--wrap=tn_arena_new)

# Each .tn file is a test file for `tenon test`, unless it is a model in a folder called data.
file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.tn)
list(FILTER files EXCLUDE REGEX "(^|/)data/")
foreach(file IN LISTS files)
  string(REPLACE "/" "." name ${file})
  add_test(NAME ${name} COMMAND tenon test ${CMAKE_CURRENT_SOURCE_DIR}/${file})
endforeach()

# Few processors have AVX-512, so its sizes are also tried in portable code.
add_library(wide_simd OBJECT ../kernels/cpu/simd/portable.c)
target_link_libraries(wide_simd PRIVATE test_helpers)
target_compile_definitions(wide_simd PRIVATE LANES=16 TILE_VECTORS=4)
target_compile_options(wide_simd PRIVATE -O0 -Wno-psabi)

foreach(family bytes convolutions elementwise products)
  set(program kernels.tuned_${family})
  # The plain run takes the widest instruction set that the processor has.
  foreach(set portable avx2 avx2-vnni avx512)
    add_test(NAME ${program}.${set} COMMAND ${program})
    set_tests_properties(${program}.${set} PROPERTIES ENVIRONMENT TENON_SIMD=${set})
  endforeach()
  add_executable(${program}.wide ut/kernels/test_tuned_${family}.c $<TARGET_OBJECTS:wide_simd>)
  target_link_libraries(${program}.wide PRIVATE test_helpers)
  add_test(NAME ${program}.wide COMMAND ${program}.wide)
  set_tests_properties(${program}.wide PROPERTIES ENVIRONMENT TENON_SIMD=portable)
endforeach()

add_test(NAME package COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/check.sh ${tenon_BINARY_DIR})
add_test(NAME package.passes COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/passes.sh ${tenon_BINARY_DIR})
add_test(NAME package.growth COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/growth.sh)
set_tests_properties(package package.passes PROPERTIES RESOURCE_LOCK install_manifest)
set_tests_properties(package package.passes package.growth PROPERTIES ENVIRONMENT
  "CC=${CMAKE_C_COMPILER};CFLAGS=$<$<BOOL:${TENON_SANITIZE}>:-fsanitize=address$<COMMA>undefined>")

function(test_plugin name source)
  add_library(${name} MODULE ${source})
  set_target_properties(${name} PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY plugins)
  target_link_libraries(${name} PRIVATE tenon_plugin m)
  target_compile_definitions(${name} PRIVATE FAULT_${name})
endfunction()

test_plugin(max_to_relu ../examples/pass/max_to_relu.c)
test_plugin(row_norm ../examples/op/row_norm.c)
foreach(fault stale nameless refusing)
  test_plugin(${fault} command/faulty_plugin.c)
endforeach()
add_test(NAME command.kit COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/command/kit.sh $<TARGET_FILE:tenon>
                                  ${CMAKE_CURRENT_BINARY_DIR}/plugins)

test_plugin(wrong_rules command/wrong_rules.c)
test_plugin(careless_rules command/careless_rules.c)
test_plugin(fatal_rules command/fatal_rules.c)
foreach(script bad_input check collections cost declarations main_job faults encodings feeds files free_batch fuzz help opset page precision reduce rename reports rules same_bytes saved_models)
  add_test(NAME command.${script} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/command/${script}.sh
                                          $<TARGET_FILE:tenon> ${CMAKE_CURRENT_BINARY_DIR}/plugins)
endforeach()

test_plugin(faulty_runtime command/faulty_runtime.c)
target_compile_options(faulty_runtime PRIVATE -fno-sanitize=all) # Like the worker that loads it.
target_link_options(faulty_runtime PRIVATE -fno-sanitize=all)
foreach(script counterparts workers onnxruntime tensorflow)
  add_test(NAME command.${script} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/command/${script}.sh
                                          $<TARGET_FILE:tenon> ${CMAKE_CURRENT_BINARY_DIR}/plugins)
endforeach()
set_tests_properties(command.onnxruntime command.tensorflow PROPERTIES SKIP_RETURN_CODE 77)

if(NOT TENON_SANITIZE) # AddressSanitizer maps terabytes.
  add_test(NAME command.small_memory COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/command/small_memory.sh
                                             $<TARGET_FILE:tenon>)
endif()

if(TENON_PYTHON)
  # Debian's own, for which scripts/test installs NumPy, onnx and pytest.
  find_program(TENON_TEST_PYTHON python3 HINTS /usr/bin REQUIRED)
  add_test(NAME python COMMAND ${TENON_TEST_PYTHON} -B -m pytest -q -p no:cacheprovider
                               ${CMAKE_CURRENT_SOURCE_DIR}/python)
  set(environment PYTHONPATH=${tenon_BINARY_DIR}/python TENON=$<TARGET_FILE:tenon>
                  TENON_PLUGINS=${CMAKE_CURRENT_BINARY_DIR}/plugins)
  if(TENON_SANITIZE) # The sanitizer must come first, and Python itself leaks.
    execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libasan.so OUTPUT_VARIABLE asan
                    OUTPUT_STRIP_TRAILING_WHITESPACE)
    list(APPEND environment LD_PRELOAD=${asan}:libstdc++.so.6 ASAN_OPTIONS=detect_leaks=0)
  endif()
  set_tests_properties(python PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 300)
endif()

# To say which rules are proved, it tests each on instances of its pattern. Under the sanitizers that
# takes minutes, and the tests of the passes reach the same code.
if(NOT TENON_SANITIZE)
  add_test(NAME docs.lists COMMAND ${tenon_SOURCE_DIR}/scripts/update-docs --check $<TARGET_FILE:tenon>)
  set_tests_properties(docs.lists PROPERTIES COST 100)
endif()

file(GLOB pass_tests CONFIGURE_DEPENDS passes/*.tn)
add_test(NAME fuzz COMMAND tenon fuzz --target tenon --rounds 2000 ${pass_tests})

add_subdirectory(gpu)
