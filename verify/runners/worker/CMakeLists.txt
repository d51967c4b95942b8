# The program that holds a runtime. The library embeds it.
add_executable(tenon_worker main.c onnxruntime.c tensorflow.c)
target_link_libraries(tenon_worker PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set(worker_file ${CMAKE_CURRENT_BINARY_DIR}/tenon_worker PARENT_SCOPE)
# The empty expression keeps a generator from adding a folder for each configuration.
set_target_properties(tenon_worker PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}$<0:>)
# A sanitizer would take the runtime's crashes and leaks for tenon's.
target_compile_options(tenon_worker PRIVATE -fno-sanitize=all)
target_link_options(tenon_worker PRIVATE -fno-sanitize=all -s)
