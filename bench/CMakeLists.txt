add_executable(bench_products EXCLUDE_FROM_ALL products.c)
target_include_directories(bench_products SYSTEM PRIVATE ${openblas_INCLUDE_DIRS})
target_compile_options(bench_products PRIVATE -O2 -march=native -ffp-contract=fast)
target_link_libraries(bench_products PRIVATE tenon_static ${openblas_LINK_LIBRARIES} m)
