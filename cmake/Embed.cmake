# tenon_embed(TARGET SYMBOL FILE...) gives the target the files' text, joined, as
# `const char SYMBOL[]` with `const size_t SYMBOL_size`. Text needs no relocation, so it adds
# nothing to a program's start.
function(tenon_embed target symbol)
  set(output ${tenon_BINARY_DIR}/embedded/${symbol}.c)
  add_custom_command(OUTPUT ${output} DEPENDS ${ARGN} ${CMAKE_CURRENT_FUNCTION_LIST_FILE} VERBATIM
                     COMMAND ${CMAKE_COMMAND} -Dsymbol=${symbol} -Doutput=${output} "-Dfiles=${ARGN}"
                             -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE})
  target_sources(${target} PRIVATE ${output})
endfunction()

if(CMAKE_SCRIPT_MODE_FILE)
  foreach(file IN LISTS files)
    file(READ ${file} text)
    string(APPEND joined "${text}")
  endforeach()
  string(REGEX REPLACE "([\\\"?])" "\\\\\\1" joined "${joined}")
  string(REPLACE "\n" "\\n\"\n\"" joined "${joined}")
  file(WRITE ${output} "#include <stddef.h>\nconst char ${symbol}[] =\n\"${joined}\";\n"
                       "const size_t ${symbol}_size = sizeof ${symbol} - 1;\n")
endif()
